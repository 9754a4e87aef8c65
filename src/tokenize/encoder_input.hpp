// An encoded text as a classifier or a tagger reads it: in windows, and word by word.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "data/labelled/labelled.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {

/// Positions in an Encoding.
using TokenWindow = std::vector<int>;

/// Windows of at most `context` tokens that cover the text, and overlap by a quarter or more. Each has all the tokens
/// that the template added. The shorter text of a pair is in each whole, if it needs at most half the room.
std::vector<TokenWindow> windows_of(const Encoding& encoding, int context);

/// The elements of `values` that are in the window.
Tokens values_in(const TokenWindow& window, std::span<const Token> values);

/// One of the pre-tokenizer's words.
struct EncodedWord {
  int first_token = 0;
  std::size_t begin = 0, end = 0;  ///< in bytes of the text, without whitespace
};

std::vector<EncodedWord> words_of(const Encoding& encoding, std::string_view text);

/// For each word `O`, or `B-` or `I-` and the label of the span that it overlaps.
std::vector<std::string> tags_of(std::span<const EncodedWord> words, std::span<const LabelledSpan> spans);

/// The positions of the first and the last token of a question's answer. Throws Error if it has none.
std::array<int, 2> answer_positions(const Encoding& encoding, const LabelledText& question);

}  // namespace heed
