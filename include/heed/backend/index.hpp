#pragma once

#include <cstdint>

namespace heed {

/// Sizes, strides and positions.
using Index = std::int64_t;

}  // namespace heed
