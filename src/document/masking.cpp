#include "document/masking.hpp"

#include <utility>

#include "document/characters.hpp"
#include "document/spans.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {

MaskedText mask(std::string_view marked, char letter, bool omitted) {
  MaskedText masked;
  bool wants_space = false;
  const auto append = [&](std::string_view text) {
    if (std::exchange(wants_space, false) && !masked.text.empty()) masked.text += ' ';
    masked.text += text;
  };
  int number = 0;
  char32_t before = ' ';
  for (std::string_view rest = marked; !rest.empty();) {
    const Character next = take_character(rest);
    if (is_space(next.code)) {
      wants_space = true;
    } else if (!is_marker(next.code)) {
      append(next.bytes);
    } else {
      std::string_view ahead = rest;
      take_while(ahead, is_tag_marker);
      const char32_t after = first_code(ahead);
      Anchor anchor{masked.text.size(), is_space(before), is_space(after), is_word_character(after)};
      if (next.code == marker_of(SpanKind::literal) && !omitted) {
        do anchor.stand_in = letter + std::to_string(++number);
        while (find_stand_in(marked, anchor.stand_in) != marked.npos);
        wants_space |= is_word_character(last_code(masked.text));
        append(anchor.stand_in);
        wants_space = anchor.word_after;
      } else if (!is_tag_marker(next.code)) {
        // "view 😍." reads "view.", and "yes—no" reads "yes no".
        wants_space =
            anchor.word_after ? wants_space || is_word_character(before) : wants_space && !is_one_of(U".,;:!?)", after);
      }
      masked.anchors.push_back(std::move(anchor));
    }
    if (!is_tag_marker(next.code)) before = next.code;
  }
  return masked;
}

std::size_t find_stand_in(std::string_view text, std::string_view stand_in, std::size_t from) {
  const std::string_view digits = stand_in.substr(1);
  for (std::size_t at = text.find(digits, from + 1); at != text.npos; at = text.find(digits, at + 1)) {
    if ((text[at - 1] | ' ') == (stand_in[0] | ' ') && !is_digit(first_code(text.substr(at + digits.size()))))
      return at - 1;
  }
  return text.npos;
}

}  // namespace heed::document
