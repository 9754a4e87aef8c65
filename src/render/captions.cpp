#include "render/captions.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/tokens.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

/// Punctuation and Chinese characters touch their neighbours anyway, so a mark before them would only be noise.
bool starts_with_narrow_letter_or_digit(std::string_view piece) {
  if (piece.empty()) return false;
  const auto code = static_cast<utf8proc_int32_t>(take_character(piece).code);
  const char category = *utf8proc_category_string(code);
  return (category == 'L' || category == 'N') && utf8proc_charwidth(code) == 1;
}

bool is_right_to_left(std::string_view text) {
  while (!text.empty()) {
    const auto direction = utf8proc_get_property(static_cast<utf8proc_int32_t>(take_character(text).code))->bidi_class;
    if (direction == UTF8PROC_BIDI_CLASS_R || direction == UTF8PROC_BIDI_CLASS_AL) return true;
  }
  return false;
}

/// Between marks of direction, a right-to-left label reads from its own right, and keeps its place among its
/// neighbours.
std::string isolated(const std::string& label) {
  return is_right_to_left(label) ? "\u200e\u200f" + label + "\u200f\u200e" : label;
}

bool goes_on(std::span<const AttendedToken> tokens, std::size_t i) {
  return i > 0 && !is_special(tokens[i]) && tokens[i].word == tokens[i - 1].word && !is_blank(tokens[i - 1].text) &&
         tokens[i].begin == tokens[i - 1].end && starts_with_narrow_letter_or_digit(tokens[i].text);
}

bool is_spaces(std::string_view text) { return !text.empty() && text.find_first_not_of(' ') == std::string_view::npos; }

bool share_text(const AttendedToken& a, const AttendedToken& b) {
  return a.end > a.begin && a.begin == b.begin && a.end == b.end;
}

}  // namespace

std::vector<std::string> captions_of(std::span<const AttendedToken> tokens, int columns) {
  std::vector<std::string> captions;
  for (std::size_t i = 0, first = 0, last = 0; i < tokens.size(); ++i) {
    const AttendedToken& token = tokens[i];
    for (first = i == last ? last++ : first; last < tokens.size() && share_text(token, tokens[last]);) ++last;
    const bool is_whole_prefix = is_special(token) && token.text.find(' ') != std::string::npos;
    std::string caption = is_spaces(token.text) ? repeated("␣", static_cast<int>(token.text.size()))
                          : is_whole_prefix     ? "<prefix>"
                                                : printable(replace_all(token.text, "\n", "↵"));
    // A combining mark on its own would otherwise settle on whatever is drawn before the label.
    const bool lacks_base = !caption.empty() && display_width(graphemes(caption).front()) == 0;
    caption.insert(0, lacks_base ? "◌" : goes_on(tokens, i) ? "·" : "");
    if (last - first > 1) caption += fmt::format(" {}/{}", i - first + 1, last - first);
    captions.push_back(isolated(truncate_to_width(caption, columns)));
  }
  return captions;
}

std::string note_on_marks(std::span<const AttendedToken> some, std::span<const AttendedToken> others) {
  bool dots = false, spaces = false, parts = false;
  for (const auto tokens : {some, others}) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      dots |= goes_on(tokens, i);
      spaces |= is_spaces(tokens[i].text);
      parts |= i > 0 && share_text(tokens[i - 1], tokens[i]);
    }
  }
  const std::string note = std::string(dots ? "; a leading dot continues a word" : "") +
                           (spaces ? "; ␣ is a space" : "") + (parts ? "; 1/2 is the first of two tokens" : "");
  return note.empty() ? note : note.substr(2);
}

std::string quoted_token(std::string_view text) { return '"' + isolated(printable(text)) + '"'; }

int widest_of(std::span<const std::string> captions) {
  int widest = 0;
  for (const std::string& caption : captions) widest = std::max(widest, display_width(caption));
  return widest;
}

std::vector<std::string> wrapped(std::string_view text, int columns) {
  const std::string shown = printable(replace_all(text, "\n", "↵"));
  std::vector<std::string> lines(1);
  int used = 0;
  const auto add = [&](std::string_view part, int room_needed) {
    if (used > 0 && used + room_needed > columns) {
      lines.emplace_back();
      used = 0;
    }
    if (used == 0 && part == " ") return;
    lines.back() += part;
    used += display_width(part);
  };
  for (const std::string_view word : split_words(shown)) {
    add(" ", 1 + display_width(word));
    for (const std::string_view grapheme : graphemes(word)) add(grapheme, display_width(grapheme));
  }
  return lines;
}

std::string repeated(std::string_view text, int times) {
  std::string run;
  for (int i = 0; i < times; ++i) run += text;
  return run;
}

std::string bar_of(double share, int width) {
  constexpr std::array<std::string_view, 8> ends{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const int eighths = std::isfinite(share) ? static_cast<int>(std::lround(share * width * 8)) : 0;
  return repeated("█", eighths / 8).append(ends[eighths % 8]);
}

std::string paragraph(std::string_view text, int columns) {
  std::string lines;
  for (const std::string& line : wrapped(text, columns)) lines += line + "\n";
  return lines;
}

std::string padded(std::string_view text, int columns) {
  return std::string(text) + repeated(" ", columns - display_width(text));
}

}  // namespace heed::inspect
