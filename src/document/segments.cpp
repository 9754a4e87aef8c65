#include "document/segments.hpp"

#include <algorithm>

#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

bool is_among(std::u32string_view set, char32_t code) { return set.find(code) != set.npos; }

/// "Dr", "z.B", "J" or "3", whose full stop most likely ends no sentence.
bool is_abbreviation(std::string_view word) {
  if (word.empty() || word.size() > 3) return false;
  return word.size() == 1 || word.find('.') != word.npos || (word[0] >= 'A' && word[0] <= 'Z') ||
         (word[0] >= '0' && word[0] <= '9');
}

std::size_t first_sentence_size(std::string_view text) {
  enum class Stop { none, before_space, anywhere } stop = Stop::none;
  std::size_t word = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t here = text.size() - rest.size();
    const char32_t code = take_character(rest).code;
    if (is_among(U"。！？", code)) {
      stop = Stop::anywhere;
    } else if (is_among(U".!?…؟।։", code)) {
      stop = code == U'.' && is_abbreviation(text.substr(word, here - word)) ? Stop::none : Stop::before_space;
    } else if (!is_among(U"\"')]”’»«」』）", code)) {
      if (stop == Stop::anywhere || (stop == Stop::before_space && is_space(code))) return here;
      stop = Stop::none;
      if (is_space(code)) word = text.size() - rest.size();
    }
  }
  return text.size();
}

/// Where to cut, or 0 if `text` is a single character.
std::size_t middle_of(std::string_view text) {
  const std::size_t half = text.size() / 2;
  for (const std::string_view mark : {"; ", ", ", "，", "、", " "}) {
    const std::size_t reach = mark == " " ? half : half / 2;
    const std::size_t after = text.find(mark, half);
    const std::size_t before = text.rfind(mark, half);
    const std::size_t ahead = after == text.npos ? text.npos : after - half;
    const std::size_t behind = before == text.npos ? text.npos : half - before;
    if (std::min(ahead, behind) < reach) return (ahead < behind ? after : before) + mark.size();
  }
  const auto is_inside_character = [&](std::size_t i) { return i < text.size() && (text[i] & 0xC0) == 0x80; };
  std::size_t cut = half;
  while (cut > 0 && is_inside_character(cut)) --cut;
  // Keep accents and emoji parts with the character at the cut, unless that leaves nothing for the second half.
  const std::size_t whole = cut + graphemes(text.substr(cut, 64)).front().size();
  return whole < text.size() && !is_inside_character(whole) ? whole : cut;
}

void add_halved(std::string_view text, const std::function<bool(std::string_view)>& fits,
                std::vector<std::string_view>& segments) {
  text = trim(text);
  if (text.empty()) return;
  const std::size_t middle = fits(text) ? 0 : middle_of(text);
  if (middle == 0 || middle >= text.size()) return segments.push_back(text);
  add_halved(text.substr(0, middle), fits, segments);
  add_halved(text.substr(middle), fits, segments);
}

}  // namespace

std::vector<std::string_view> split_into_segments(std::string_view line,
                                                  const std::function<bool(std::string_view)>& fits) {
  std::vector<std::string_view> segments;
  while (!line.empty()) {
    const std::size_t size = first_sentence_size(line);
    add_halved(line.substr(0, size), fits, segments);
    line.remove_prefix(size);
  }
  return segments;
}

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return text;
}

void append_segment(std::string& text, std::string_view segment) {
  const bool spaced = !text.ends_with("。") && !text.ends_with("！") && !text.ends_with("？") && !text.ends_with("，");
  if (spaced && !text.empty() && !segment.empty()) text += ' ';
  text += segment;
}

}  // namespace heed
