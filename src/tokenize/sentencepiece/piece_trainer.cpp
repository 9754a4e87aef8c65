#include "tokenize/sentencepiece/piece_trainer.hpp"

#include <fmt/core.h>
#include <sentencepiece_trainer.h>
#include <utf8proc.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <ranges>

#include <heed/error.hpp>

#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/sentencepiece/piece_proto.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace {

/// The trainer aborts on a word of more than 65,535 characters, and is slow on long ones.
constexpr std::size_t longest_word_bytes = 512;

/// The trainer skips a sentence that holds the first, so it is shown the second.
constexpr std::string_view reserved_block = "▅";
constexpr std::string_view escaped_block = "\uFDD1";

class Sentences final : public sentencepiece::SentenceIterator {
 public:
  explicit Sentences(std::span<const std::string> sentences) : rest_(sentences) {}
  bool done() const override { return rest_.empty(); }
  void Next() override { rest_ = rest_.subspan(1); }
  const std::string& value() const override { return rest_.front(); }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  std::span<const std::string> rest_;
};

/// The line without what the trainer would drop or choke on.
std::string prepared(std::string_view line, std::u32string_view kept_spaces) {
  std::string clean = replace_all(replace_all(clean_text_keeping(line, kept_spaces), word_mark, escaped_word_mark),
                                  reserved_block, escaped_block);
  // It deletes the spellings of special tokens, whose characters must stay in the alphabet.
  clean = replace_all(replace_all(clean, end_spelling, "< /s>"), unknown_spelling, "< unk>");
  std::string text;
  std::size_t word_bytes = 0;
  for (std::string_view rest = clean; !rest.empty();) {
    const Character next = take_character(rest);
    const bool separates = next.code == ' ' || next.code == 0;
    if (separates || word_bytes >= longest_word_bytes) {
      text += ' ';
      word_bytes = 0;
    }
    if (separates) continue;
    text += next.bytes;
    word_bytes += next.bytes.size();
  }
  return text;
}

std::string in_hexadecimal(std::string_view text) {
  std::string codes;
  while (!text.empty())
    codes += fmt::format("{}{:X}", codes.empty() ? "" : " ", static_cast<unsigned>(take_character(text).code));
  return codes;
}

/// `clean_text` as SentencePiece's normalisation rules, for the characters of the alphabet. With them in the model,
/// other programs that load it cut decomposed accents and unusual spaces as heed does.
std::string cleaning_rules(const std::set<char32_t>& alphabet) {
  constexpr char32_t last_that_decomposes = 0x2FA1D;
  const auto in_alphabet = [&](std::string_view text) {
    while (!text.empty())
      if (!alphabet.contains(take_character(text).code)) return false;
    return true;
  };
  std::map<std::string, std::string> rules;
  for (char32_t code = 1; code <= last_that_decomposes; ++code) {
    const bool is_hangul = code >= 0xAC00 && code <= 0xD7A3;
    const bool decomposes =
        is_hangul || utf8proc_get_property(static_cast<utf8proc_int32_t>(code))->decomp_seqindex != UINT16_MAX;
    if (!decomposes && !is_space(code)) continue;
    std::string character;
    append_utf8(character, code);
    if (is_space(code)) {
      if (!alphabet.contains(code)) rules.emplace(character, " ");
      continue;
    }
    const std::string clean = composed(character);
    if (!in_alphabet(clean)) continue;
    rules[character] = clean;
    const std::string parts = decomposed(character);
    for (std::string_view rest = parts; !rest.empty();) {
      take_character(rest);
      rules[composed(parts.substr(0, parts.size() - rest.size())).append(rest)] = clean;
    }
  }
  if (in_alphabet(escaped_word_mark)) rules.emplace(word_mark, escaped_word_mark);
  std::string table;
  for (const auto& [from, to] : rules)
    if (from != to) table += fmt::format("{}\t{}\n", in_hexadecimal(from), in_hexadecimal(to));
  return table;
}

/// A file without a name, since the trainer takes its rules only from a path.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& text) {
    if (!file_ || std::fputs(text.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0)
      throw Error(fmt::format("cannot write a temporary file: {}", std::strerror(errno)));
    std::rewind(file_.get());
  }
  std::string path() const { return fmt::format("/dev/fd/{}", fileno(file_.get())); }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
};

}  // namespace

PieceTrainer::PieceTrainer(TokenizerKind kind, std::span<const std::string> lines, std::u32string_view kept_spaces)
    : kind_(kind) {
  TextMap<std::int64_t> counts;
  for (const std::string& line : lines) {
    std::string sentence = prepared(line, kept_spaces);
    for (const auto word : std::views::split(sentence, ' '))
      if (!word.empty()) ++counts[std::string(word.begin(), word.end())];
    if (kind == TokenizerKind::unigram && !is_blank(sentence)) sentences_.push_back(std::move(sentence));
  }
  for (const auto& [word, count] : counts) {
    word_count_ += count;
    for (std::string_view rest = word; !rest.empty();) alphabet_.insert(take_character(rest).code);
    // BPE sees only words and their counts, so it is spared the sentences.
    if (kind == TokenizerKind::bpe) sentences_.push_back(fmt::format("{}\t{}", word, count));
  }
  std::ranges::sort(sentences_);
}

int PieceTrainer::minimum_size() const {
  constexpr int end_unknown_and_word_mark = 3;
  return static_cast<int>(alphabet_.size()) + end_unknown_and_word_mark;
}

std::string PieceTrainer::train(int size) const {
  const TemporaryFile rules(cleaning_rules(alphabet_));
  const std::unordered_map<std::string, std::string> settings{
      {"model_type", std::string(tokenizer_name(kind_))},
      {"input_format", kind_ == TokenizerKind::bpe ? "tsv" : "text"},
      {"vocab_size", std::to_string(size)},
      {"hard_vocab_limit", "false"},
      {"character_coverage", "1"},
      {"max_sentence_length", "1073741824"},
      {"normalization_rule_tsv", rules.path()},
      // The ids that MarianMT gives them.
      {"eos_id", "0"},
      {"unk_id", "1"},
      {"bos_id", "-1"},
      {"unk_surface", std::string(unknown_spelling)},
      // Each number of threads sums in its own order.
      {"num_threads", "1"},
      {"minloglevel", "2"},
  };
  Sentences sentences(sentences_);
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(settings, &sentences, &model);
  if (!status.ok())
    throw Error(fmt::format("cannot learn a {} vocabulary: {}", tokenizer_name(kind_), status.ToString()));
  return respelled(without_rules_path(model), escaped_block, reserved_block);
}

}  // namespace heed
