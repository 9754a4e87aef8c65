// Tokens and sentences as a picture shows them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <heed/attention_maps.hpp>

namespace heed::inspect {

/// Printable, at most `columns` wide, without the tokenizer's mark for the start of a
/// word, and with `·` before a piece that goes on inside a word. A merged prefix of several words is `<prefix>`.
std::vector<std::string> captions_of(std::span<const AttendedToken> tokens, int columns);

/// The display width of the widest.
int widest_of(std::span<const std::string> captions);

/// The printable form of `text` in one or more lines of at most `columns`, broken at spaces where there are any.
std::vector<std::string> wrapped(std::string_view text, int columns);

std::string repeated(std::string_view text, int times);

}  // namespace heed::inspect
