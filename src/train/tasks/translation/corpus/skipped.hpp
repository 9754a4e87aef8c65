// The count of pairs that a run leaves out.
#pragma once

#include <algorithm>
#include <cstddef>

namespace heed {

/// Pairs left out for one reason.
struct Skipped {
  std::size_t count = 0;
  std::size_t first_line = 0;

  void add(std::size_t line) { first_line = count++ == 0 ? line : std::min(first_line, line); }
};

}  // namespace heed
