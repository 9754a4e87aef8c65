// Grouping sentences of like length.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace heed {

struct BatchLimits {
  std::size_t sentences = 1;
  std::size_t tokens = 1;  ///< with padding; a longer sentence gets a batch to itself
};

/// Positions in `lengths`. The longest come first, so that the workers finish close together.
std::vector<std::vector<std::size_t>> form_batches(std::span<const std::size_t> lengths, BatchLimits limits);

}  // namespace heed
