// What the library sees of the module heed-cuda.so, which alone links NVIDIA's libraries.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include <heed/backend/device.hpp>
#include <heed/precision.hpp>

namespace heed::detail {

struct GpuInfo {
  int number = 0;
  std::string name;
  int major = 0, minor = 0;  ///< the compute capability
  std::size_t memory = 0;
  std::array<char, 16> uuid{};
};

/// The one GPU of a process. It outlives all tensors.
class Gpu : public DeviceMemory {
 public:
  /// Its kernels, whose products either round their factors to bfloat16 or are exact.
  virtual const Device& device(bool bfloat16) const = 0;
  /// A row-major `[out, in]` matrix of the host as bfloat16, which must hold it exactly, or with `int8` as bytes.
  virtual std::shared_ptr<const PackedMatrix> pack(const float* weight, Index out, Index in, Precision precision) = 0;
  /// The `cudaStream_t` of all its work. This also makes the GPU the calling thread's.
  virtual void* stream_handle() = 0;

  GpuInfo info;
  std::size_t free_memory = 0;  ///< when it was opened
};

/// Both throw Error, naming what is missing, if there is no driver or no GPU.
struct CudaModule {
  std::vector<GpuInfo> (*list)();
  /// It may succeed once.
  Gpu& (*open)(const GpuInfo& which);
};

}  // namespace heed::detail

/// The module's one symbol. Its number must change with the classes above, and with any job.
extern "C" [[gnu::visibility("default")]] const heed::detail::CudaModule* heed_cuda_1();
