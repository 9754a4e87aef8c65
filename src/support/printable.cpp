#include "support/printable.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "support/utf8.hpp"

namespace heed {
namespace {

bool is_control(char32_t code) { return code < 0x20 || (code >= 0x7F && code < 0xA0); }

/// Line and paragraph separators, and the embeddings, overrides and isolates of bidirectional text.
bool disturbs_layout(char32_t code) { return (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069); }

int grapheme_width(std::string_view grapheme) {
  constexpr char32_t joiner = 0x200D;
  constexpr char32_t emoji_presentation = 0xFE0F;
  int width = 0;
  while (!grapheme.empty()) {
    const char32_t code = take_character(grapheme).code;
    const auto point = static_cast<utf8proc_int32_t>(code);
    const bool is_flag = code >= 0x1F1E6 && code <= 0x1F1FF;
    if (is_flag || (code == emoji_presentation && width > 0)) return 2;
    if (code == joiner) continue;
    // Terminals give a cell to the spacing vowel signs of Indic scripts, which utf8proc counts as none.
    width += utf8proc_category(point) == UTF8PROC_CATEGORY_MC ? 1 : utf8proc_charwidth(point);
    if (utf8proc_charwidth(point) == 2) return width;  // what follows a wide character is drawn into it
  }
  return width;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character next = take_character(text);
    const auto code = static_cast<unsigned>(next.code);
    if (!next.valid()) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(next.bytes.front()));
    } else if (is_control(code)) {
      safe += fmt::format("\\x{:02x}", code);
    } else if (disturbs_layout(code)) {
      safe += fmt::format("\\u{:04x}", code);
    } else {
      safe += next.bytes;
    }
  }
  return safe;
}

std::string printable_lines(std::string_view text) {
  std::string shown;
  for (std::size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos; text.remove_prefix(end + 1))
    shown += printable(text.substr(0, end)) + text[end];
  return shown + printable(text);
}

std::vector<std::string_view> graphemes(std::string_view text) {
  std::vector<std::string_view> clusters;
  utf8proc_int32_t state = 0;
  utf8proc_int32_t previous = 0;
  while (!text.empty()) {
    const Character next = take_character(text);
    const auto code = static_cast<utf8proc_int32_t>(next.code);
    if (clusters.empty() || utf8proc_grapheme_break_stateful(previous, code, &state)) {
      clusters.push_back(next.bytes);
    } else {
      clusters.back() = {clusters.back().data(), clusters.back().size() + next.bytes.size()};
    }
    previous = code;
  }
  return clusters;
}

int display_width(std::string_view text) {
  int width = 0;
  for (const std::string_view grapheme : graphemes(text)) width += grapheme_width(grapheme);
  return width;
}

std::string truncate_to_width(std::string_view text, int columns) {
  if (display_width(text) <= columns) return std::string(text);
  if (columns < 1) return {};
  std::string kept;
  int room = columns - 1;
  for (const std::string_view grapheme : graphemes(text)) {
    room -= grapheme_width(grapheme);
    if (room < 0) break;
    kept += grapheme;
  }
  return kept + "…";
}

int terminal_width(int descriptor) {
  constexpr int widest = 10'000;
  if (const char* setting = std::getenv("COLUMNS")) {
    const std::string_view digits = setting;
    int columns = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), columns);
    if (columns > 0) return std::min(columns, widest);
  }
  winsize window{};
  if (ioctl(descriptor, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) return window.ws_col;
  return 80;
}

}  // namespace heed
