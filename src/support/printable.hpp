// Users' text on a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// Text that cannot move the cursor, change colours or reorder its surroundings: control characters (line ends and tabs
/// too), direction overrides and bytes that are not UTF-8 are spelled out, as `\x1b` or `\u202e`.
std::string printable(std::string_view text);

/// The same, but line ends and tabs stay.
std::string printable_lines(std::string_view text);

/// What a reader takes for single characters (Unicode's grapheme clusters), as views into `text`.
std::vector<std::string_view> graphemes(std::string_view text);

/// The columns that printable text fills: two for Chinese and emoji, none for combining marks.
int display_width(std::string_view text);

/// `text` if it fits in `columns`; otherwise as many whole graphemes as fit, then `…`.
std::string truncate_to_width(std::string_view text, int columns);

/// `COLUMNS` if it is set, else the width of the terminal at this file descriptor, else 80.
int terminal_width(int descriptor = 1);

}  // namespace heed
