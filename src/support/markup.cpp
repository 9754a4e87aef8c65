#include "support/markup.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

namespace heed {
namespace {

std::string_view entity_for(utf8proc_int32_t code) {
  switch (code) {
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
    case -1:
    case 0xFFFE:
    case 0xFFFF:
      return "\uFFFD";
    default:
      return {};
  }
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const auto read = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       static_cast<utf8proc_ssize_t>(text.size()), &code);
    const std::size_t length = read > 0 ? static_cast<std::size_t>(read) : 1;
    if (const auto entity = entity_for(code); !entity.empty()) {
      escaped += entity;
    } else if (utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
      escaped += fmt::format("\\x{:02x}", code);
    } else {
      escaped += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return escaped;
}

}  // namespace heed
