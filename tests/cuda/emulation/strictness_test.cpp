// The emulation finds the faults that a GPU would often hide.
#include <cuda_runtime.h>

#include <set>
#include <vector>

#include "catch.hpp"

namespace heed::detail::cuda {
extern unsigned char shared_memory[];
}

namespace {

/// What 64 threads leave in as many floats.
std::vector<float> outcome_of(void (*kernel)(float*)) {
  static EmulatedStream* const stream = [] {
    cudaStream_t made = nullptr;
    cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking);
    return made;
  }();
  std::vector<float> values(64);
  void *block = nullptr, *later = nullptr;
  cudaMallocAsync(&block, 256, stream);
  cudaMallocAsync(&later, 1, stream);
  const cudaLaunchConfig_t config{1, 64, 64, stream};
  cudaLaunchKernelEx(&config, kernel, static_cast<float*>(block));
  cudaMemcpyAsync(values.data(), block, 256, cudaMemcpyDeviceToHost, stream);
  cudaFreeAsync(block, stream);
  char byte = 0;
  cudaMemcpyAsync(&byte, later, 1, cudaMemcpyDeviceToHost, stream);
  return values;
}

template <bool Waits>
void reverse(float* out) {
  heed::detail::cuda::shared_memory[threadIdx.x] = threadIdx.x;
  if (Waits) __syncthreads();
  out[threadIdx.x] = static_cast<float>(heed::detail::cuda::shared_memory[63 - threadIdx.x]);
}

}  // namespace

TEST_CASE("fresh memory is poisoned, and so a missing barrier shows") {
  CHECK(std::isnan(outcome_of([](float*) {})[5]));
  CHECK(outcome_of(reverse<true>)[3] == 60);
  const std::vector<float> raced = outcome_of(reverse<false>);
  CHECK(std::max(raced[0], raced[63]) == 0xff);
}

TEST_CASE("threads run in more than one order") {
  std::set<float> last_writers;
  for (int run = 0; run < 20; ++run)
    last_writers.insert(outcome_of([](float* out) { *out = static_cast<float>(threadIdx.x); })[0]);
  CHECK(last_writers.size() > 2);
}

TEST_CASE("a shuffle gives another lane's value") {
  CHECK(outcome_of(
            [](float* out) { out[threadIdx.x] = __shfl_xor_sync(~0U, static_cast<float>(threadIdx.x), 5); })[34] == 39);
}

TEST_CASE("a barrier or a shuffle that some threads miss is an error, as is a write out of bounds") {
  CHECK_THROWS_WITH(outcome_of([](float*) { threadIdx.x < 32 ? __syncthreads() : void(); }),
                    ContainsSubstring("do not reach"));
  CHECK_THROWS_WITH(outcome_of([](float* out) { *out = threadIdx.x > 0 ? __shfl_sync(~0U, 1.0F, 0) : 0; }),
                    ContainsSubstring("do not reach"));
  CHECK_THROWS_WITH(outcome_of([](float* out) { out[threadIdx.x + 1] = 0; }), ContainsSubstring("outside a block"));
  CHECK_THROWS_WITH(outcome_of([](float*) { heed::detail::cuda::shared_memory[64] = 0; }),
                    ContainsSubstring("beyond the shared memory"));
  CHECK(outcome_of(reverse<true>)[3] == 60);
}
