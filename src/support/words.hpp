// White space, and the one cleaning that text gets before it is tokenized.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// Unicode's White_Space property, which includes no-break spaces.
bool is_space(char32_t code);
bool is_blank(std::string_view text);
std::string_view trim(std::string_view text);

/// The runs between whitespace, as views into `text`.
std::vector<std::string_view> split_words(std::string_view text);

/// Composed (NFC), with one plain space between words and none at the ends. Bytes that are not UTF-8 become U+FFFD.
std::string clean_text(std::string_view text);
/// The same, but one of the `kept` spaces stays as it is where it alone parts two words.
std::string clean_text_keeping(std::string_view text, std::u32string_view kept);

/// Unicode's normal forms C and D, and its case folding, of valid UTF-8. Marks are put in order 64 at a time.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);
std::string case_folded(std::string_view text);
/// Any of the four normal forms.
std::string normalized(std::string_view text, bool compose, bool compatible);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace heed
