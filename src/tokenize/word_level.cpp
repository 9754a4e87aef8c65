#include "tokenize/word_level.hpp"

#include <utility>

#include "support/utf8.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "support/words.hpp"

namespace heed {

std::vector<std::string_view> split_units(TokenizerKind kind, std::string_view clean) {
  if (kind == TokenizerKind::word) return split_punctuation(clean);
  std::vector<std::string_view> characters;
  while (!clean.empty()) characters.push_back(take_character(clean).bytes);
  return characters;
}

WordLevelTokenizer::WordLevelTokenizer(TokenizerKind kind, std::vector<std::string> spellings, Spacing spacing)
    : VocabularyTokenizer(kind, std::move(spellings)), spacing_(std::move(spacing)) {}

Tokens WordLevelTokenizer::encode(std::string_view line) const {
  const std::string clean = clean_text(line);
  Tokens tokens;
  for (const std::string_view unit : split_units(kind(), clean)) tokens.push_back(find(unit));
  tokens.push_back(special().end);
  return tokens;
}

std::string WordLevelTokenizer::decode(std::span<const Token> tokens) const {
  if (kind() == TokenizerKind::word) return spacing_.join(text_spellings(tokens));
  std::string text;
  for (const std::string_view character : text_spellings(tokens)) text += character;
  return clean_text(text);
}

// A space would be an invisible label.
std::string WordLevelTokenizer::spelling(Token token) const {
  return replace_all(VocabularyTokenizer::spelling(token), " ", word_mark);
}

bool WordLevelTokenizer::starts_word(Token token) const {
  return kind() == TokenizerKind::word || VocabularyTokenizer::starts_word(token);
}

TokenizerFiles WordLevelTokenizer::files(const std::string& prefix) const {
  TokenizerFiles files{{prefix + tokenizer_json_name, write_tokenizer_json(kind(), spellings(), special().end)}};
  if (kind() == TokenizerKind::word) files.emplace(prefix + spacing_name, spacing_.table());
  return files;
}

}  // namespace heed
