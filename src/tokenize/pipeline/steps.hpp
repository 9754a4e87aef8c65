// The steps around a tokenizer's model, each made from its part of a tokenizer.json. The constructors throw Error,
// naming what they do not support, and let the JSON library's exceptions pass.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/token.hpp"
#include "tokenize/pipeline/pattern.hpp"

namespace heed::pipeline {

/// The steps of a part, which may be null, one step, or a `Sequence` that lists them under `list`.
std::vector<const nlohmann::json*> steps_of(const nlohmann::json& part, const char* list);
[[noreturn]] void refuse(std::string_view part, std::string_view name);
/// The `pattern` of a step.
Pattern pattern_of(const nlohmann::json& step);
/// A Metaspace step's `always`, `first` or `never`.
std::string prepend_scheme_of(const nlohmann::json& step);

/// The printable character by which a byte-level vocabulary spells a byte.
std::string_view byte_level_spelling(char byte);
/// The bytes that such characters stand for; nothing if there is another among them.
std::optional<std::string> byte_level_bytes(std::string_view spelling);
inline constexpr std::string_view gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

using TextSink = std::function<void(TextView)>;

class Normalizer {
 public:
  using Step = std::function<void(TextView, AlignedText&)>;

  Normalizer() = default;
  explicit Normalizer(const nlohmann::json& part);
  /// The result lies in `text` or in `buffer`.
  TextView apply(TextView text, AlignedText& buffer) const;

 private:
  std::vector<Step> steps_;
};

class PreTokenizer {
 public:
  using Step = std::function<void(TextView, const TextSink&)>;

  PreTokenizer() = default;
  explicit PreTokenizer(const nlohmann::json& part);
  /// Hands over the words, of which none is empty.
  void split(TextView text, const TextSink& word) const { split(text, word, 0); }
  bool is_byte_level() const { return byte_level_; }

 private:
  void split(TextView text, const TextSink& word, std::size_t step) const;

  std::vector<Step> steps_;
  bool byte_level_ = false;
};

struct PostProcessor {
  /// One of the texts, or a special token.
  struct Item {
    int sequence;  ///< 0 or 1, or -1 for the token
    std::int32_t type_id;
    Token token = 0;
  };

  PostProcessor() = default;
  explicit PostProcessor(const nlohmann::json& part);

  std::vector<Item> single{{0, 0}};
  std::vector<Item> pair{{0, 0}, {1, 1}};
  /// Whether offsets leave out the spaces at the ends of a token.
  bool trims_offsets = false;
  /// Whether one space before the first token is the pre-tokenizer's, and so no part of its offsets.
  bool has_prefix_space = false;
};

/// What a token stands for depends just on whether it opens the text, so text can be given out as it is generated.
class Decoder {
 public:
  using Step = std::function<std::string(std::string, bool first)>;

  explicit Decoder(Step step) : steps_{std::move(step)} {}
  explicit Decoder(const nlohmann::json& part);
  /// They may be part of a character.
  std::string bytes(std::string spelling, bool first) const;

 private:
  std::vector<Step> steps_;
};

/// Takes out the spaces before punctuation and English contractions.
std::string without_inner_spaces(std::string text);

}  // namespace heed::pipeline
