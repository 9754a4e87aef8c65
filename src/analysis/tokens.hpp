// Tokens as parts of the text that was typed, and the words that they make up.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include <heed/attention_maps.hpp>
#include <heed/backend/index.hpp>

namespace heed::inspect {

/// Tokens, or whole words.
using AttendedTokens = std::vector<AttendedToken>;
/// A first token and the one after the last.
using TokenRange = std::pair<Index, Index>;

/// The tokens that a tokenizer adds, and the parts of a prefix, belong to no word.
inline bool is_special(const AttendedToken& token) { return token.word < 0; }

/// Without SentencePiece's mark for the start of a word, unless that is all of it.
std::string_view without_word_mark(std::string_view piece);

/// Each token with the part of `sentence` that it stands for as its text, without the whitespace around it. Tokens
/// that have no offsets get them by their spelling: one that is not found, such as `<unk>`, takes what its neighbours
/// leave of the word.
AttendedTokens as_typed(AttendedTokens tokens, std::string_view sentence);

enum class Unit {
  token,
  word,         ///< in scripts that are written without spaces, each run of tokens that makes whole characters
  spaced_word,  ///< what whitespace parts, in every script
};

struct Grouping {
  AttendedTokens groups;  ///< as typed
  std::vector<TokenRange> ranges;
};

/// In words, a prefix becomes one entry too.
Grouping group(const AttendedTokens& tokens, std::string_view sentence, Unit unit);

/// The tokens of each place where the sentence has `word` as a whole word, or failing that in another case, or failing
/// that as a special token or part of a word. The tokens are as typed.
std::vector<TokenRange> occurrences(const AttendedTokens& tokens, std::string_view sentence, std::string_view word,
                                    bool or_token = true);

/// One of those: `word` has just one, or ends in the number of one from 1, as in `it#2`. Otherwise throws UsageError,
/// which says what to type after `option`.
TokenRange find_word(const AttendedTokens& tokens, std::string_view sentence, const std::string& word,
                     std::string_view option);

}  // namespace heed::inspect
