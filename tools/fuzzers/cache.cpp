#include <zlib.h>

#include "targets.hpp"
#include "train/tasks/translation/corpus/token_file.hpp"

namespace heed::fuzz {
namespace {

constexpr TokenFileKey key{.fingerprint = 7, .source_vocabulary = 100, .target_vocabulary = 50, .max_length = 20};

/// The signature and the fingerprint.
std::string written_head() {
  TokenFileWriter("tokens", key.fingerprint).commit({});
  return std::string(MappedFile("tokens").bytes().substr(0, 2 * sizeof(std::uint64_t)));
}

}  // namespace

/// An input that starts with a plus sign is given a head and a checksum here, which no mutation would get right.
void cache(std::string_view input) {
  static const std::string head = written_head();
  std::string bytes(input);
  if (input.starts_with('+')) {
    bytes.replace(0, 1, head);
    const std::uint64_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  }
  put("tokens", bytes);
  const TokenCorpus pairs = open_token_file("tokens", key).corpus;
  const auto check = [](std::span<const Token> side, int vocabulary) {
    require(!side.empty() && side.size() <= key.max_length, "a sentence has a possible length");
    for (const Token token : side) require(token >= 0 && token < vocabulary, "tokens lie in the vocabulary");
  };
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    check(pairs[i].source, key.source_vocabulary);
    check(pairs[i].target, key.target_vocabulary);
  }
}

}  // namespace heed::fuzz
