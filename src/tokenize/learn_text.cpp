// Learning the tokenizers of language models. They are written as a tokenizer.json and read from that.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <queue>
#include <utility>

#include "support/json.hpp"
#include "tokenize/learn.hpp"
#include "tokenize/pipeline/steps.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace pipeline {
namespace {

constexpr const char* end_of_text = "<|endoftext|>";
constexpr int byte_count = 256;

struct Learned {
  std::vector<std::string> spellings;
  std::vector<std::string> merges;
};

/// Keeps the count of every pair of neighbours, and the words in which to look for it, as merges change them.
class BpeTrainer {
 public:
  explicit BpeTrainer(std::span<const std::string> sample) {
    constexpr std::size_t longest_word = 256;  // longer ones are counted in parts, as each merge reads a whole word
    std::unordered_map<std::string_view, std::int64_t> counts;
    const Pattern pattern = Pattern::regex(gpt2_pattern);
    for (const std::string_view text : sample) {
      pattern.partition(text, [&](Range range, bool /*is_match*/) {
        for (std::size_t at = range.first; at < range.second; at += longest_word, ++word_count_)
          ++counts[text.substr(at, std::min(longest_word, range.second - at))];
      });
    }
    for (const auto& [text, count] : counts) {
      Word& word = words_.emplace_back(Word{{}, count});
      for (const char byte : text) word.symbols.push_back(static_cast<unsigned char>(byte));
      for (std::size_t i = 1; i < text.size(); ++i)
        change(word.symbols[i - 1], word.symbols[i], count, words_.size() - 1);
    }
  }

  /// The number of distinct words grows about as the square root of the text.
  int suitable_size() const { return byte_count + static_cast<int>(std::min(32'000.0, 8 * std::sqrt(word_count_))); }

  /// Merges the most frequent pair, and of equals the one with the lowest ids, while one occurs twice.
  Learned train(std::size_t size) {
    Learned result;
    TextMap<Token> ids;
    for (int byte = 0; byte < byte_count; ++byte)
      result.spellings.emplace_back(byte_level_spelling(static_cast<char>(byte)));
    std::priority_queue<std::pair<std::int64_t, Key>> queue;  // by count, and by the key's complement
    while (result.spellings.size() < size) {
      std::ranges::sort(grown_);
      grown_.erase(std::unique(grown_.begin(), grown_.end()), grown_.end());
      for (const Key key : std::exchange(grown_, {})) queue.emplace(pairs_[key].count, ~key);
      if (queue.empty() || queue.top().first < 2) break;
      const auto [count, complement] = queue.top();
      const Key key = ~complement;
      queue.pop();
      if (count != pairs_[key].count) {
        grown_.push_back(key);
        continue;
      }
      const auto left = static_cast<Token>(key >> 32), right = static_cast<Token>(key & 0xFFFFFFFF);
      result.merges.push_back(result.spellings[left] + ' ' + result.spellings[right]);
      const auto [entry, is_new] =
          ids.emplace(result.spellings[left] + result.spellings[right], result.spellings.size());
      if (is_new) result.spellings.push_back(entry->first);
      for (const std::uint32_t word : std::exchange(pairs_[key].words, {})) merge(word, left, right, entry->second);
      pairs_[key].count = 0;
    }
    return result;
  }

 private:
  using Key = std::uint64_t;
  struct Word {
    Tokens symbols;
    std::int64_t count;
  };
  struct Pair {
    std::int64_t count = 0;
    std::vector<std::uint32_t> words;  ///< that have held it
  };

  void change(Token left, Token right, std::int64_t by, std::size_t word) {
    const Key key = static_cast<Key>(left) << 32 | static_cast<Key>(right);
    Pair& pair = pairs_[key];
    pair.count += by;
    if (by < 0 || (!pair.words.empty() && pair.words.back() == word)) return;
    if (pair.words.empty()) grown_.push_back(key);
    pair.words.push_back(static_cast<std::uint32_t>(word));
  }

  void merge(std::size_t word, Token left, Token right, Token merged) {
    auto& [symbols, count] = words_[word];
    std::size_t kept = 0;
    for (std::size_t i = 0; i < symbols.size(); ++i, ++kept) {
      symbols[kept] = symbols[i];
      if (symbols[i] != left || i + 1 == symbols.size() || symbols[i + 1] != right) continue;
      symbols[kept] = merged;
      if (kept > 0) {
        change(symbols[kept - 1], left, -count, word);
        change(symbols[kept - 1], merged, count, word);
      }
      if (++i + 1 < symbols.size()) {
        change(right, symbols[i + 1], -count, word);
        change(merged, symbols[i + 1], count, word);
      }
    }
    symbols.resize(kept);
  }

  std::vector<Word> words_;
  std::unordered_map<Key, Pair> pairs_;
  std::vector<Key> grown_;  ///< the pairs that the queue lacks
  double word_count_ = 0;
};

Learned characters_of(std::span<const std::string> sample) {
  std::vector<bool> seen(0x110000);
  for (std::string_view text : sample)
    while (!text.empty()) seen[take_character(text).code] = true;
  Learned result;
  for (char32_t code = 0; code < seen.size(); ++code)
    if (seen[code]) append_utf8(result.spellings.emplace_back(), code);
  return result;
}

/// A token for each byte that an unseen character can have.
void add_fallback_bytes(std::vector<std::string>& spellings) {
  for (int byte = 0; byte <= 0xF4; ++byte) {
    const bool is_known = byte < 0x80 && std::ranges::count(spellings, std::string(1, static_cast<char>(byte))) > 0;
    if (!is_known && byte != 0xC0 && byte != 0xC1) spellings.push_back(fmt::format("<0x{:02X}>", byte));
  }
}

TokenizerFiles files_of(const Learned& learned, bool is_byte_level, bool byte_fallback) {
  using nlohmann::json;
  json root = parse_json(R"({"version": "1.0", "decoder": {"type": "Fuse"}, "model": {"type": "BPE"}, "added_tokens": [
    {"special": true, "normalized": false, "single_word": false, "lstrip": false, "rstrip": false}]})");
  if (is_byte_level)
    root["pre_tokenizer"] = root["decoder"] = {
        {"type", "ByteLevel"}, {"add_prefix_space", false}, {"trim_offsets", false}, {"use_regex", true}};
  if (byte_fallback) {
    root["model"]["byte_fallback"] = true;
    root["decoder"] = parse_json(R"({"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]})");
  }
  json& vocabulary = root["model"]["vocab"];
  for (std::size_t id = 0; id < learned.spellings.size(); ++id) vocabulary[learned.spellings[id]] = id;
  root["added_tokens"][0]["id"] = vocabulary[end_of_text] = learned.spellings.size();
  root["added_tokens"][0]["content"] = end_of_text;
  root["model"]["merges"] = learned.merges;
  const json config = {{"tokenizer_class", "PreTrainedTokenizerFast"},
                       {"bos_token", end_of_text},
                       {"eos_token", end_of_text},
                       {"clean_up_tokenization_spaces", false},
                       {"model_input_names", json::array({"input_ids", "attention_mask"})}};
  return {{tokenizer_json_name, pretty_json(root)}, {tokenizer_config_name, pretty_json(config)}};
}

}  // namespace
}  // namespace pipeline

std::shared_ptr<const PipelineTokenizer> learn_text_tokenizer(std::span<const std::string> sample,
                                                              std::string_view kind, int size, bool byte_fallback) {
  if (kind != "char" && kind != "bpe")
    throw UsageError(fmt::format("a language model has no tokenizer '{}'; choose char or bpe", kind));
  if (std::ranges::all_of(sample, &std::string::empty)) throw Error("there is no text to learn a vocabulary from");
  for (const std::string& text : sample) require_utf8(text);
  pipeline::Learned learned = kind == "char" ? pipeline::characters_of(sample) : pipeline::Learned();
  byte_fallback &= kind == "char";
  if (byte_fallback) pipeline::add_fallback_bytes(learned.spellings);
  const int minimum = (kind == "char" ? static_cast<int>(learned.spellings.size()) : pipeline::byte_count) + 1;
  if (size != 0 && size < minimum)
    throw UsageError(
        fmt::format("a {} vocabulary of {} is too small for this text; the minimum is {}: raise --vocab-size", kind,
                    size, minimum));
  if (kind == "bpe") {
    pipeline::BpeTrainer trainer(sample);
    learned = trainer.train(size > 0 ? std::min(size, max_vocabulary_size) - 1 : trainer.suitable_size());
  }
  return PipelineTokenizer::from_files(pipeline::files_of(learned, kind == "bpe", byte_fallback));
}

}  // namespace heed
