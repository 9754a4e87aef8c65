#include "document/characters.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

/// `change` gets each character, with the text before and after it.
template <class Change>
std::string recased(std::string_view text, const Change& change) {
  std::string result;
  for (std::string_view rest = text; !rest.empty();) {
    const Character next = take_character(rest);
    const auto code = static_cast<char32_t>(change(static_cast<utf8proc_int32_t>(next.code), result, rest));
    code == next.code ? static_cast<void>(result += next.bytes) : append_utf8(result, code);
  }
  return result;
}

}  // namespace

char32_t first_code(std::string_view text) { return text.empty() ? 0 : take_character(text).code; }

char32_t last_code(std::string_view text) {
  char32_t code = 0;
  for (text.remove_prefix(text.size() - std::min<std::size_t>(text.size(), 4)); !text.empty();)
    code = take_character(text).code;
  return code;
}

std::string_view category_of(char32_t code) { return utf8proc_category_string(static_cast<utf8proc_int32_t>(code)); }

bool is_unspaced(char32_t code) {
  const bool is_hangul = code >= 0xAC00 && code <= 0xD7AF;
  return code >= 0x2E80 && !is_hangul && category_of(code)[0] != 'S' &&
         utf8proc_charwidth(static_cast<utf8proc_int32_t>(code)) == 2;
}

bool is_word_character(char32_t code) {
  const char category = category_of(code)[0];
  return (category == 'L' || category == 'N' || category == 'M') && !is_unspaced(code);
}

bool has_letter(std::string_view text) {
  take_while(text, [](char32_t code) { return !is_letter(code); });
  return !text.empty();
}

std::string_view take_while(std::string_view& text, bool (*wanted)(char32_t)) {
  const std::string_view whole = text;
  for (std::string_view rest = text; !rest.empty() && wanted(take_character(rest).code);) text = rest;
  return whole.substr(0, whole.size() - text.size());
}

std::vector<std::string_view> split_into_words(std::string_view text, bool compounds) {
  std::vector<std::string_view> words;
  const std::vector<std::string_view> parts = graphemes(text);
  const auto is_word = [&](std::size_t i) { return i < parts.size() && is_word_character(first_code(parts[i])); };
  bool is_open = false;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool goes_on =
        is_word(i) || (compounds && is_open && is_one_of(U"-'’.,", first_code(parts[i])) && is_word(i + 1));
    if (is_open && goes_on) {
      words.back() = {words.back().begin(), parts[i].end()};
    } else if (!is_blank(parts[i])) {
      words.push_back(parts[i]);
    }
    is_open = goes_on;
  }
  return words;
}

bool is_in_capitals(std::string_view text) {
  std::size_t capitals = 0;
  while (!text.empty()) {
    const char32_t code = take_character(text).code;
    if (!is_letter(code) || code == U'ß') continue;
    if (category_of(code) != "Lu") return false;
    ++capitals;
  }
  return capitals >= 2;
}

std::string to_lower(std::string_view text) {
  return recased(text, [](utf8proc_int32_t code, std::string_view before, std::string_view after) {
    const bool is_final_sigma = code == U'Σ' && is_letter(last_code(before)) && !is_letter(first_code(after));
    return is_final_sigma ? utf8proc_int32_t{U'ς'} : utf8proc_tolower(code);
  });
}

std::string to_upper(std::string_view text) {
  return recased(replace_all(text, "ß", "SS"),
                 [](utf8proc_int32_t code, const auto&...) { return utf8proc_toupper(code); });
}

std::string to_sentence_case(std::string_view text) {
  bool is_first = true;
  return recased(to_lower(text), [&](utf8proc_int32_t code, std::string_view before, std::string_view after) {
    const bool is_pronoun = code == 'i' && before.ends_with(' ') && is_one_of(U" '’", first_code(after));
    return is_letter(code) && (std::exchange(is_first, false) || is_pronoun) ? utf8proc_toupper(code) : code;
  });
}

}  // namespace heed::document
