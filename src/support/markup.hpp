// Users' text inside XML and HTML.
#pragma once

#include <string>
#include <string_view>

namespace heed {

/// `text` as the content of an element or of a quoted attribute. Any bytes give well-formed XML: control characters
/// and stray bytes are spelled out as by `printable`, and the two code points that XML forbids become U+FFFD.
std::string escape_markup(std::string_view text);

}  // namespace heed
