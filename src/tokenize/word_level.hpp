// Tokenizers that look each word or character up in a list.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenize/spacing.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {

inline constexpr const char* spacing_name = "spacing.tsv";

/// What a `word` or `character` tokenizer looks up, as views into text that `clean_text` returned.
std::vector<std::string_view> split_units(TokenizerKind kind, std::string_view clean);

class WordLevelTokenizer final : public VocabularyTokenizer {
 public:
  /// `kind` is `word` or `character`; only words use `spacing`.
  WordLevelTokenizer(TokenizerKind kind, std::vector<std::string> spellings, Spacing spacing);

  Tokens encode(std::string_view line) const override;
  std::string decode(std::span<const Token> tokens) const override;
  std::string spelling(Token token) const override;
  bool starts_word(Token token) const override;
  TokenizerFiles files(const std::string& prefix) const override;

 private:
  Spacing spacing_;
};

}  // namespace heed
