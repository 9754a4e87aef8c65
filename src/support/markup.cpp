#include "support/markup.hpp"

#include "support/printable.hpp"
#include "support/utf8.hpp"

namespace heed {
namespace {

std::string_view spelling_of(const Character& character) {
  switch (character.code) {
    case '&':
      return "&amp;";
    case '<':
      return "&lt;";
    case '>':
      return "&gt;";
    case '"':
      return "&quot;";
    case '\'':
      return "&#39;";
    case 0xFFFE:
    case 0xFFFF:
      return "\uFFFD";
    default:
      return character.bytes;
  }
}

}  // namespace

std::string escape_markup(std::string_view text) {
  const std::string shown = printable(text);
  std::string escaped;
  for (std::string_view rest = shown; !rest.empty();) escaped += spelling_of(take_character(rest));
  return escaped;
}

}  // namespace heed
