#include "inspect/wrap.hpp"

#include "support/printable.hpp"
#include "text/words.hpp"

namespace heed {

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

}  // namespace heed
