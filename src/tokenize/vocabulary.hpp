// Spellings and limits that vocabularies share.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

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

/// The no-break space, its narrow form and the figure space. A vocabulary that has them keeps them in targets.
inline constexpr std::u32string_view no_break_spaces = U"\u00A0\u202F\u2007";

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

/// A map that a view can search without a copy.
template <class Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

}  // namespace heed
