// Heed keeps query, key and value in one projection whose rows are `(heads split head_dim)`; other formats part them.
#pragma once

#include <vector>

#include "model/weights.hpp"

namespace heed {

/// Joins matrices or biases of one shape, whose rows are `(heads head_dim)`, on each read.
StoredTensor fuse(std::vector<StoredTensor> parts, int heads);

/// The inverse: part `index` of `count`.
StoredTensor unfuse(StoredTensor fused, std::size_t index, std::size_t count, int heads);

}  // namespace heed
