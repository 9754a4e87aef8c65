// A device, its kernels and a pool of threads, for any program on heed's tensors. Needs the compiled library.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace heed {

namespace detail {
struct RuntimeState;
}

/// What the factors of matrix products are rounded to. All tensors stay `float`. A device that lacks the
/// instructions for a format uses `float32`.
enum class MatmulPrecision {
  float32,
  bfloat16,  ///< 8 significant bits, with AVX-512 BF16 or on a GPU
  int16,     ///< with AVX2; up to 512 elements along the sum share a scale, and must be less than 1e17
  fastest,   ///< `bfloat16` on a GPU and on Zen 4 and later, `int16` on Zen 3, and `float32` elsewhere
};

struct RuntimeOptions {
  /// The calling thread counts as one. 0 means every processor that the process may use.
  int threads = 0;
  MatmulPrecision matmul_precision = MatmulPrecision::float32;
  /// Where new tensors live and operations run: "cpu"; "cuda" or "cuda:N" for an NVIDIA GPU; "checked", which finds
  /// code that is not ready for one; or "auto", which is "cpu".
  std::string device = "cpu";
};

/// What the `checked` device has done since the program started.
struct DeviceCounts {
  std::int64_t launches = 0;          ///< jobs
  std::int64_t synchronizations = 0;  ///< times that the host has waited for it, to read something back
  std::int64_t bytes_read = 0;
};
DeviceCounts checked_device_counts();

/// While one lives, new tensors on this thread lie on its device. On the CPU, `float` operations on this thread use the
/// fastest kernels that the processor runs, and large ones are shared among the threads. The number of threads changes
/// no byte of their results. Denormal numbers count as zero.
///
///     const heed::Runtime runtime({.threads = 2});
///
/// Make it a local variable: it belongs to its thread, and one that is made in the scope of another replaces that one
/// until it ends.
class Runtime {
 public:
  /// Throws UsageError for a negative number of threads, or an unknown device, and Error if the GPU cannot be had.
  explicit Runtime(const RuntimeOptions& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  int threads() const;
  /// What is in use, such as "cpu" or "cuda:0"; never "auto".
  const char* device() const;
  /// What is in use, which is never `fastest`.
  MatmulPrecision matmul_precision() const;
  /// Such as "AVX2"; "portable" on a processor that has no tuned kernels.
  static const char* instruction_set();

 private:
  friend struct detail::RuntimeState;
  std::unique_ptr<detail::RuntimeState> state_;
};

}  // namespace heed
