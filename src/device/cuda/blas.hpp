// Matrix products by cuBLASLt.
#pragma once

#include <heed/backend/index.hpp>

namespace heed::detail::cuda {

/// Row-major matrices that lie `batch_stride` elements apart.
struct Factor {
  const void* data = nullptr;
  bool transposed = false;  ///< what is stored is the factor's transpose
  Index row_stride = 0, batch_stride = 0;
};

/// c[m × n] = a[m × k] b[k × n], added to `c` if `accumulate`, for each of `batch`. No size is 0. Sums and `c` are
/// float32, and the matrices of `c` lie end to end.
struct BlasProduct {
  Index batch = 1, m = 0, n = 0, k = 0;
  bool bfloat16 = false;  ///< the element type of the factors
  Factor a, b;
  float* c = nullptr;
  Index c_stride = 0;
  bool accumulate = false;
};

void multiply(const BlasProduct& product);

}  // namespace heed::detail::cuda
