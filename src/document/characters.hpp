// Classes of characters, words, and case.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed::document {

/// 0 for an empty text.
char32_t first_code(std::string_view text);
char32_t last_code(std::string_view text);

/// Unicode's general category, such as "Lu".
std::string_view category_of(char32_t code);
inline bool is_letter(char32_t code) { return category_of(code)[0] == 'L'; }
inline bool is_digit(char32_t code) { return category_of(code) == "Nd"; }
inline bool is_lower(char32_t code) { return category_of(code) == "Ll"; }
inline bool is_one_of(std::u32string_view set, char32_t code) { return set.find(code) != set.npos; }
/// Of Chinese or Japanese, which put no spaces between words.
bool is_unspaced(char32_t code);
/// A letter, digit or combining mark of any other script.
bool is_word_character(char32_t code);
bool has_letter(std::string_view text);

/// Removes the characters that `wanted` accepts from the start of `text`, and returns them.
std::string_view take_while(std::string_view& text, bool (*wanted)(char32_t));

/// Views of each run of word characters and of each other grapheme but whitespace. With `compounds`, "T-shirt",
/// "don't" and "1,284.50" are one each.
std::vector<std::string_view> split_into_words(std::string_view text, bool compounds = true);

/// Where a view into `text` begins.
inline std::size_t offset_in(std::string_view text, std::string_view part) { return part.begin() - text.begin(); }

/// Whether there are two letters or more, and all are capitals.
bool is_in_capitals(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
/// Lower case, but for the first letter and the word "I".
std::string to_sentence_case(std::string_view text);

}  // namespace heed::document
