// Text inside the syntax of a shell or of Markdown.
#pragma once

#include <string>
#include <string_view>

namespace heed::cli {

/// `text` with a backslash before each of the `special` characters.
inline std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) out += '\\';
    out += c;
  }
  return out;
}

/// One word of a shell, whatever it holds.
inline std::string single_quoted(std::string_view text) {
  std::string out = "'";
  for (const char c : text) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

}  // namespace heed::cli
