// Sentence breaks, by rules that need no language to be named.
#pragma once

#include <string_view>
#include <vector>

namespace heed::document {

/// Views of the sentences, without the whitespace between them. `text` may hold the markers of spans.
std::vector<std::string_view> split_sentences(std::string_view text);

/// The bytes of the indent and the bullets that start `text`: "  - ", "> 1. ", "## " or "- [x] ".
std::size_t bullet_size(std::string_view text);

}  // namespace heed::document
