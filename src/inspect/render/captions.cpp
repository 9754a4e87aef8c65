#include "inspect/render/captions.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "inspect/analysis/view.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "text/words.hpp"

namespace heed::inspect {
namespace {

/// Punctuation and Chinese characters touch their neighbours anyway, so a mark before them would only be noise.
bool starts_with_narrow_letter_or_digit(std::string_view piece) {
  if (piece.empty()) return false;
  const auto code = static_cast<utf8proc_int32_t>(take_character(piece).code);
  const char category = *utf8proc_category_string(code);
  return (category == 'L' || category == 'N') && utf8proc_charwidth(code) == 1;
}

}  // namespace

std::vector<std::string> captions_of(std::span<const AttendedToken> tokens, int columns) {
  std::vector<std::string> captions;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const AttendedToken& token = tokens[i];
    const bool goes_on = i > 0 && !is_special(token) && token.word == tokens[i - 1].word && tokens[i - 1].text != "▁" &&
                         starts_with_narrow_letter_or_digit(token.text);
    const bool is_whole_prefix = is_special(token) && token.text.find(' ') != std::string::npos;
    std::string caption = is_whole_prefix ? "<prefix>" : printable(without_word_mark(token.text));
    // A combining mark on its own would otherwise settle on whatever is drawn before the label.
    const bool lacks_base = !caption.empty() && display_width(graphemes(caption).front()) == 0;
    caption.insert(0, lacks_base ? "◌" : goes_on ? "·" : "");
    captions.push_back(truncate_to_width(caption, columns));
  }
  return captions;
}

int widest_of(std::span<const std::string> captions) {
  int widest = 0;
  for (const std::string& caption : captions) widest = std::max(widest, display_width(caption));
  return widest;
}

std::vector<std::string> wrapped(std::string_view text, int columns) {
  const std::string shown = printable(text);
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

}  // namespace heed::inspect
