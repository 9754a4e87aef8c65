// Cutting up a line that is too long for the model.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace heed {

/// Views into `line` that hold all of it but white space. Each sentence is a segment, since models learn from single
/// sentences. One that does not fit is halved until it does: at a comma, else at a space, else between characters.
std::vector<std::string_view> split_into_segments(std::string_view line,
                                                  const std::function<bool(std::string_view)>& fits);

}  // namespace heed
