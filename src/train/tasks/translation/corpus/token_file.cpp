#include "train/tasks/translation/corpus/token_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <memory>

#include <heed/error.hpp>

#include "support/errors.hpp"

namespace heed {
namespace {

/// "heedtok1". It must change with the layout, and whenever a tokenizer comes to cut some text differently.
constexpr std::uint64_t token_file_signature = 0x316B6F7464656568;

struct TokenFileHead {
  std::uint64_t signature, fingerprint;
};

struct TokenFileTail {
  std::uint64_t pairs, tokens, too_long, first_too_long;
};

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
std::span<const T> array_in(std::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
T value_at(std::string_view bytes, std::size_t at) {
  T value{};
  std::memcpy(&value, &bytes[at], sizeof value);
  return value;
}

std::uint64_t extend_checksum(std::uint64_t checksum, std::string_view bytes) {
  // Given a null pointer, zlib starts afresh.
  return bytes.empty() ? checksum : crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void check_sentences(std::span<const Token> tokens, std::span<const std::uint64_t> offsets, const TokenFileKey& key,
                     const std::function<void()>& release) {
  if (offsets.front() != 0 || offsets.back() != tokens.size()) throw Error("its sentences do not span its tokens");
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    const std::uint64_t first = offsets[i];
    const std::uint64_t end = offsets[i + 1];
    if (end <= first || end > tokens.size() || end - first > key.max_length) {
      throw Error(fmt::format("pair {} has an impossible length", i / 2 + 1));
    }
    const auto [least, most] = std::ranges::minmax(tokens.subspan(first, end - first));
    if (least < 0 || most >= (i % 2 == 0 ? key.source_vocabulary : key.target_vocabulary)) {
      throw Error(fmt::format("pair {} has a token outside the vocabulary", i / 2 + 1));
    }
    if ((i + 1) % 65'536 == 0) release();
  }
}

void check_checksum(std::string_view bytes, std::uint64_t expected, const std::function<void()>& release) {
  constexpr std::size_t block = 16 << 20;
  std::uint64_t checksum = 0;
  for (std::size_t at = 0; at < bytes.size(); at += block) {
    checksum = extend_checksum(checksum, bytes.substr(at, block));
    release();
  }
  if (checksum != expected) throw Error("its checksum is wrong");
}

/// `release` owns the bytes, which start at a page.
TokenFile checked_tokens(std::string_view bytes, const TokenFileKey& key, const std::function<void()>& release) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  constexpr std::size_t frame = sizeof(TokenFileHead) + sizeof(TokenFileTail) + word;
  if (bytes.size() < frame + word) throw Error("it is cut off");
  const auto head = value_at<TokenFileHead>(bytes, 0);
  if (head.signature != token_file_signature) throw Error("it is not a token file of this version of heed");
  if (head.fingerprint != key.fingerprint) throw Error("it was made from other text or with another vocabulary");

  const std::string_view body = bytes.substr(sizeof head, bytes.size() - frame);
  const auto tail = value_at<TokenFileTail>(bytes, sizeof head + body.size());
  const std::uint64_t token_bytes = (tail.tokens + 1) / 2 * word;
  if (tail.pairs > body.size() || tail.tokens > body.size() ||
      token_bytes + (2 * tail.pairs + 1) * word != body.size()) {
    throw Error("it is cut off, or its counts are wrong");
  }
  const auto tokens = array_in<Token>(body).first(tail.tokens);
  const auto offsets = array_in<std::uint64_t>(body.substr(token_bytes));
  check_sentences(tokens, offsets, key, release);
  check_checksum(bytes.substr(0, bytes.size() - word), value_at<std::uint64_t>(bytes, bytes.size() - word), release);
  return {{tokens, offsets, release}, {tail.too_long, tail.first_too_long}};
}

}  // namespace

TokenFile open_token_file(const std::filesystem::path& file, const TokenFileKey& key) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  return with_context(
      file, [&] { return checked_tokens(mapped->bytes(), key, [mapped] { mapped->release(mapped->bytes()); }); });
}

template <class T>
void TokenFileWriter::write(std::span<const T> values) {
  checksum_ = extend_checksum(checksum_, bytes_of(values));
  file_.write(bytes_of(values));
}

TokenFileWriter::TokenFileWriter(const std::filesystem::path& file, std::uint64_t fingerprint)
    : file_(file, Readers::owner) {
  write<TokenFileHead>(std::array{TokenFileHead{token_file_signature, fingerprint}});
}

void TokenFileWriter::add(std::span<const Token> source, std::span<const Token> target) {
  for (const std::span<const Token> side : {source, target}) {
    unwritten_.insert(unwritten_.end(), side.begin(), side.end());
    offsets_.push_back(offsets_.back() + side.size());
  }
  if (unwritten_.size() < 16'384) return;
  write<Token>(unwritten_);
  unwritten_.clear();
}

void TokenFileWriter::commit(const Skipped& too_long) {
  if (offsets_.back() % 2 != 0) unwritten_.push_back(0);
  write<Token>(unwritten_);
  write<std::uint64_t>(offsets_);
  write<TokenFileTail>(
      std::array{TokenFileTail{offsets_.size() / 2, offsets_.back(), too_long.count, too_long.first_line}});
  write<std::uint64_t>(std::array{checksum_});
  file_.commit();
}

}  // namespace heed
