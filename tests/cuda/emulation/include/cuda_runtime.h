// The part of CUDA that heed uses, emulated on the host. tests/cuda/README.md says what it checks.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>

#define CUDART_VERSION 13000
#define __device__
#define __global__
#define __shared__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __grid_constant__
#define __launch_bounds__(threads)

struct dim3 {
  dim3(unsigned size = 1) : x(size) {}
  unsigned x;
};
inline dim3 threadIdx, blockIdx, gridDim;

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorNoDevice,
  cudaErrorInvalidDevice,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
enum cudaMemPoolAttr { cudaMemPoolAttrReleaseThreshold };
inline constexpr unsigned cudaStreamNonBlocking = 1;
using cudaStream_t = struct EmulatedStream*;
using cudaMemPool_t = struct EmulatedPool*;

struct cudaDeviceProp {
  char name[256];
  struct {
    char bytes[16];
  } uuid;
  std::size_t totalGlobalMem;
  int major, minor;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMallocAsync(void** block, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync(void* block, cudaStream_t stream);
// The emulated NCCL, which is another module, calls these two.
[[gnu::visibility("default")]] cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                                           cudaMemcpyKind kind, cudaStream_t stream);
[[gnu::visibility("default")]] cudaError_t cudaStreamSynchronize(cudaStream_t stream);

namespace heed::emulation {

/// Queues work, which may touch the GPU's memory. It fails unless this thread has chosen the stream's device.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
/// Runs all threads of a launch.
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);
/// Waits for the whole warp, and gives the value that a lane brought.
std::uint64_t shuffle(unsigned mask, std::uint64_t value, unsigned lane);

}  // namespace heed::emulation

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096, "the parameters of a kernel take at most 4 KiB");
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "the parameters of a kernel are copied as bytes");
  if (config->gridDim.x == 0 || config->dynamicSmemBytes > 48 << 10) return cudaErrorInvalidValue;
  const std::function<void()> thread = [=] { kernel(arguments...); };
  return heed::emulation::enqueue(config->stream,
                                  [thread, copy = *config] { heed::emulation::run_grid(copy, thread); });
}

void __syncthreads();

template <class T>
  requires std::is_arithmetic_v<T>
T __shfl_sync(unsigned mask, T value, int lane) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = heed::emulation::shuffle(mask, bits, lane);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x % 32) ^ distance);
}

inline int atomicCAS(int* place, int expected, int value) {
  const int old = *place;
  if (old == expected) *place = value;
  return old;
}

/// For floats, these pass over a NaN.
template <class T>
T min(T a, T b) {
  return b < a || a != a ? b : a;  // NOLINT(misc-redundant-expression)
}
template <class T>
T max(T a, T b) {
  return b > a || a != a ? b : a;  // NOLINT(misc-redundant-expression)
}
