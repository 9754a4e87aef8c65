// On a CPU, jobs on floats are cut into these strips. The kernels that cut them take a type `Strips`, whose `run` does
// one on the vectors of some instruction set.
#pragma once

#include <heed/backend/tensor_jobs.hpp>

namespace heed::detail {

/// A whole number of vectors on every instruction set.
inline constexpr Index vector_block = 16;

/// Asks for the cache line `ahead` elements on, which need not exist.
template <class T>
void prefetch(const T* near, Index ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic must not leave the array
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(near) + ahead * sizeof(T)));
}

/// `count` is a multiple of `vector_block`. An input with a step of 0 is one block, which repeats. `y` may be an input.
struct MapRun {
  Index count = 0;
  void* y = nullptr;
  const void* x[3]{};
  Index steps[3]{};
  const float* later = nullptr;  ///< for a `ChainStrip`
};

/// y = Function(x...), element by element.
template <class Function, class Result, class... Inputs>
struct MapStrip : MapRun {};

/// The same where every step is 1. As it works in the cache, it meanwhile fetches memory from beyond `later`.
template <class Function, class Result, class... Inputs>
struct ChainStrip : MapRun {};

/// Folds each row into `totals[row * totals_stride]`, or if `by_column` each element into that plus its column.
template <class Function, class Total>
struct FoldStrip {
  Index rows = 0, columns = 0;
  const float* x = nullptr;
  Index x_stride = 0;
  Total* totals = nullptr;
  Index totals_stride = 0;
  bool by_column = false;
};

/// The position in each row of its first `Maximum` or `Minimum`, or of its first NaN. There is at least one column.
template <class Function>
struct ExtremeStrip {
  Index rows = 0, columns = 0;
  const float* x = nullptr;
  Index* positions = nullptr;
};

/// The softmax of each row, or its logarithm.
template <bool Log>
struct SoftmaxStrip {
  Index rows = 0, columns = 0;
  const float* x = nullptr;
  float* y = nullptr;
};

}  // namespace heed::detail
