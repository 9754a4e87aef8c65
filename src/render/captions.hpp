// Tokens and sentences as a picture shows them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <heed/attention_maps.hpp>

namespace heed::inspect {

/// Of tokens as typed: printable, at most `columns` wide, with `·` before a piece that goes on inside a word, `␣` for a
/// space, and `1/3` after the first of three tokens that share their text. A prefix of several words is `<prefix>`.
std::vector<std::string> captions_of(std::span<const AttendedToken> tokens, int columns);

/// Explains those of the marks that the captions of these tokens have. It may be empty.
std::string note_on_marks(std::span<const AttendedToken> some, std::span<const AttendedToken> others = {});

/// A token that is no part of the text, such as a prediction, in quotes, which show whether it starts with a space.
std::string quoted_token(std::string_view text);

/// The display width of the widest.
int widest_of(std::span<const std::string> captions);

/// The printable form of `text` in one or more lines of at most `columns`, broken at spaces where there are any.
std::vector<std::string> wrapped(std::string_view text, int columns);

std::string repeated(std::string_view text, int times);
/// A share of `width` columns, in eighths of a character.
std::string bar_of(double share, int width);
/// `wrapped`, with a line break after each line.
std::string paragraph(std::string_view text, int columns);
/// With spaces after it, up to a display width.
std::string padded(std::string_view text, int columns);

}  // namespace heed::inspect
