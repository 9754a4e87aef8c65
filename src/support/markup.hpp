// Users' text inside XML and HTML.
#pragma once

#include <string>
#include <string_view>

namespace heed {

/// `text` as the content of an element or of a quoted attribute. Any bytes give well-formed XML: control characters
/// are shown by visible stand-ins, and what is not a character of XML becomes U+FFFD.
std::string escape_markup(std::string_view text);

}  // namespace heed
