// Cutting up a line that is too long for the model, and joining the translations.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// Views into `line` that hold all of it but whitespace. Each sentence is a segment, since models learn from single
/// sentences. One that does not fit is halved until it does: at a comma, else at a space, else between characters.
std::vector<std::string_view> split_into_segments(std::string_view line,
                                                  const std::function<bool(std::string_view)>& fits);

/// A model with byte tokens can spell a line end, which would shift every later line of the output.
std::string on_one_line(std::string text);

/// After a space, unless `text` ends in Chinese punctuation.
void append_segment(std::string& text, std::string_view segment);

}  // namespace heed
