#include "support/utf8.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include <heed/error.hpp>

namespace heed {

Character detail::first_wide_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code);
  if (length <= 0) return {replacement_character, text.substr(0, 1)};
  return {static_cast<char32_t>(code), text.substr(0, length)};
}

std::size_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

bool is_utf8(std::string_view text) {
  while (!text.empty())
    if (!take_character(text).valid()) return false;
  return true;
}

void require_utf8(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();)
    if (!take_character(rest).valid())
      throw Error("byte " + std::to_string(text.size() - rest.size()) + " of the text is not UTF-8");
}

void append_utf8(std::string& text, char32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  text.append(bytes.begin(), bytes.begin() + length);
}

}  // namespace heed
