#include "inference/batches.hpp"

#include <algorithm>
#include <numeric>

namespace heed {

std::vector<std::vector<std::size_t>> form_batches(std::span<const std::size_t> lengths, BatchLimits limits) {
  std::vector<std::size_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return lengths[a] > lengths[b]; });

  std::vector<std::vector<std::size_t>> batches;
  for (const std::size_t position : order) {
    if (batches.empty() || batches.back().size() >= limits.sentences ||
        (batches.back().size() + 1) * lengths[batches.back().front()] > limits.tokens) {
      batches.emplace_back();
    }
    batches.back().push_back(position);
  }
  return batches;
}

}  // namespace heed
