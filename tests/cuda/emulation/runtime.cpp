// The emulated driver, memory and stream. The latter two are those of the checked device.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>

#include "device/checked/queue.hpp"

struct EmulatedStream {
  int device;
};

namespace {

using heed::CheckedQueue;

long setting(const char* name, long usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 10) : usual;
}

std::size_t total_memory() { return setting("HEED_EMULATED_MIB", 256) << 20; }

/// Poisoned bytes on both sides of a block. Reading them gives NaN, and writing them is found when the block is freed.
constexpr std::size_t margin = 256;

struct Blocks {
  std::mutex lock;
  std::map<char*, std::size_t, std::greater<>> sizes;
  std::size_t used = 0;

  bool holds(const void* start, std::size_t bytes) {
    const std::lock_guard guard(lock);
    const auto found = sizes.lower_bound(const_cast<char*>(static_cast<const char*>(start)));
    return found != sizes.end() && static_cast<const char*>(start) + bytes <= found->first + found->second;
  }
};
Blocks& allocated = *new Blocks();

thread_local int current_device = 0;

bool is_usable(cudaStream_t stream) { return stream != nullptr && stream->device == current_device; }

}  // namespace

cudaError_t heed::emulation::enqueue(cudaStream_t stream, std::function<void()> work) {
  if (!is_usable(stream)) return cudaErrorInvalidDevice;
  CheckedQueue::instance().launch(std::move(work));
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorInvalidDevice ? "invalid device" : "invalid argument";
}
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = static_cast<int>(setting("HEED_EMULATED_DRIVER", CUDART_VERSION));
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(setting("HEED_EMULATED_GPUS", 2));
  if (setting("HEED_EMULATED_DRIVER", CUDART_VERSION) < CUDART_VERSION) return cudaErrorInsufficientDriver;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {"emulation on the host",
                 {{static_cast<char>(1 + device)}},
                 total_memory(),
                 static_cast<int>(setting("HEED_EMULATED_CAPABILITY", 8)),
                 0};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = new EmulatedStream{current_device};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t*, int) { return cudaSuccess; }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = total_memory();
  *free = *total - allocated.used;
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** block, std::size_t bytes, cudaStream_t stream) {
  static const std::size_t total = total_memory();
  if (!is_usable(stream)) return cudaErrorInvalidDevice;
  const std::lock_guard guard(allocated.lock);
  if (bytes > total - allocated.used) return cudaErrorMemoryAllocation;
  char* start = static_cast<char*>(CheckedQueue::instance().allocate(bytes + 2 * margin)) + margin;
  allocated.sizes[start] = bytes;
  allocated.used += bytes;
  *block = start;
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* block, cudaStream_t stream) {
  const std::lock_guard guard(allocated.lock);
  const std::size_t bytes = allocated.sizes.extract(static_cast<char*>(block)).mapped();
  allocated.used -= bytes;
  const std::span all(static_cast<unsigned char*>(block) - margin, bytes + 2 * margin);
  const cudaError_t status = heed::emulation::enqueue(stream, [all] {
    if (std::ranges::count(all.first(margin), 0xff) + std::ranges::count(all.last(margin), 0xff) != 2 * margin)
      throw heed::Error("emulation: a write outside a block of memory");
    std::ranges::fill(all, 0xff);
  });
  CheckedQueue::instance().release(all.data(), all.size());
  return status;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  if (!is_usable(stream)) return cudaErrorInvalidDevice;
  if (!allocated.holds(kind == cudaMemcpyHostToDevice ? to : from, bytes)) return cudaErrorInvalidValue;
  CheckedQueue& queue = CheckedQueue::instance();
  kind == cudaMemcpyHostToDevice ? queue.upload(to, from, bytes) : queue.download(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return is_usable(stream) ? cudaSuccess : cudaErrorInvalidDevice;
}
