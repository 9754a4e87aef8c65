// Putting a sentence's spans into its translation.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <heed/backend/index.hpp>

#include "document/masking.hpp"
#include "document/spans.hpp"

namespace heed::document {

/// For each word of a translation, a distribution over the words of its source. Words are those of `split_into_words`.
using WordAlignment = std::vector<std::vector<float>>;

/// `translation` with each span once. A literal replaces its stand-in, and anything else goes where the alignment
/// says, with tags nested as they were. `align` is called only if it is needed.
std::string project_spans(std::span<const Span> spans, const MaskedText& source, std::string_view translation,
                          const std::function<WordAlignment()>& align);

}  // namespace heed::document
