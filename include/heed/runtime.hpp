// The tuned kernels and a pool of threads, for any program on heed's tensors. Needs the compiled library.
#pragma once

#include <memory>

namespace heed {

namespace detail {
struct RuntimeState;
}

/// What the factors of matrix products are rounded to. Their sums, and all tensors, stay `float`.
enum class MatmulPrecision {
  float32,
  bfloat16,  ///< 8 significant bits, at up to twice the speed; `float32` on a processor that lacks the instructions
  fastest,   ///< `bfloat16` on the processors where that gains
};

struct RuntimeOptions {
  /// The calling thread counts as one. 0 means every processor that the process may use.
  int threads = 0;
  MatmulPrecision matmul_precision = MatmulPrecision::float32;
};

/// While one lives, `float` operations on this thread use the fastest kernels that the processor runs, and large ones
/// are shared among the threads. The number of threads changes no byte of their results. Denormal numbers count as
/// zero.
///
///     const heed::Runtime runtime({.threads = 2});
///
/// Make it a local variable: it belongs to its thread, and one that is made in the scope of another replaces that one
/// until it ends.
class Runtime {
 public:
  /// Throws UsageError for a negative number of threads.
  explicit Runtime(const RuntimeOptions& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  int threads() const;
  /// What is in use: `float32` or `bfloat16`.
  MatmulPrecision matmul_precision() const;
  /// Such as "AVX2"; "portable" on a processor that has no tuned kernels.
  static const char* instruction_set();

 private:
  friend struct detail::RuntimeState;
  std::unique_ptr<detail::RuntimeState> state_;
};

}  // namespace heed
