// The list of tokens that every tokenizer has.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tokenize/tokenizer.hpp"

namespace heed {

/// Throws Error if `size` is past the limit.
void check_vocabulary_size(std::size_t size);

inline constexpr std::string_view end_spelling = "</s>";
inline constexpr std::string_view unknown_spelling = "<unk>";
inline constexpr std::string_view padding_spelling = "<pad>";
inline constexpr std::string_view start_spelling = "<s>";

/// SentencePiece's sign for the space before a word.
inline constexpr std::string_view word_mark = "▁";
/// Stands for a `▁` of the text in a SentencePiece model that has it as a piece. It is a noncharacter, which Unicode
/// sets aside for such use.
inline constexpr std::string_view escaped_word_mark = "\uFDD0";

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

/// A map that a view can search without a copy.
template <class Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// Answers all that follows from the spellings alone.
class VocabularyTokenizer : public TokenizerBase {
 public:
  TokenizerKind kind() const override { return kind_; }
  int size() const override { return static_cast<int>(spellings_.size()); }
  SpecialTokens special() const override { return special_; }
  std::string spelling(Token token) const override;
  bool starts_word(Token token) const override;

 protected:
  /// `spellings` is in the order of the ids. Throws Error if the end token or the unknown token is not among them.
  VocabularyTokenizer(TokenizerKind kind, std::vector<std::string> spellings);

  const std::vector<std::string>& spellings() const { return spellings_; }
  /// The token for a spelling: the unknown one if there is none, and never another special one.
  Token find(std::string_view spelling) const;
  /// The spellings of those tokens that stand for text.
  std::vector<std::string_view> text_spellings(std::span<const Token> tokens, bool with_unknown = true) const;

 private:
  bool is_text(Token token) const;

  TokenizerKind kind_;
  std::vector<std::string> spellings_;
  TextMap<Token> ids_;
  SpecialTokens special_;
};

}  // namespace heed
