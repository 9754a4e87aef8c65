// Breaking a sentence into lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// The printable form of `text` in one or more lines of at most `columns`, broken at spaces where there are any.
std::vector<std::string> wrapped(std::string_view text, int columns);

}  // namespace heed
