// Walking over UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace heed {

inline constexpr char32_t replacement_character = 0xFFFD;

struct Character {
  char32_t code;
  std::string_view bytes;

  /// False for a stray byte, which stands as U+FFFD.
  bool valid() const { return code != replacement_character || bytes.size() > 1; }
};

namespace detail {
Character first_wide_character(std::string_view text);
}

/// Removes the first character from `text`, which is not empty, and returns it.
inline Character take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const Character first = lead < 0x80 ? Character{lead, text.substr(0, 1)} : detail::first_wide_character(text);
  text.remove_prefix(first.bytes.size());
  return first;
}

inline bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80; }

std::size_t count_characters(std::string_view text);

bool is_utf8(std::string_view text);
/// Throws Error, saying where, unless it is.
void require_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t code);

}  // namespace heed
