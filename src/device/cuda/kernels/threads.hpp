// How a kernel is spread over threads. Nothing adds floats atomically, and the order of each sum follows from the sizes
// alone, so the same job gives the same bytes.
#pragma once

#include <algorithm>
#include <cstring>

#include "device/cuda/card.hpp"

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

namespace heed::detail::cuda {

inline constexpr int warp_size = 32, block_size = 256;
inline constexpr unsigned whole_warp = 0xffffffffU;
inline constexpr float infinity = std::numeric_limits<float>::infinity(), lowest = std::numeric_limits<float>::lowest();

extern __shared__ __align__(16) unsigned char shared_memory[];

template <class T>
__device__ T* shared_as() {
  return static_cast<T*>(static_cast<void*>(shared_memory));
}

HEED_HOST_DEVICE inline Index divide_up(Index count, Index step) { return (count + step - 1) / step; }

template <class To, class From>
__device__ To bits_as(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

/// The first of `0` to `count - 1` for which `holds`, or `count`. From there on it must hold for all.
template <class Test>
__device__ Index first_where(Index count, const Test& holds) {
  Index low = 0;
  for (Index high = count; low < high;) {
    const Index middle = (low + high) / 2;
    if (holds(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

template <class Body>
__global__ void __launch_bounds__(block_size) run_blocks(const __grid_constant__ Body body, Index count) {
  for (Index block = blockIdx.x; block < count; block += gridDim.x) body(block);
}

/// All threads of a block call `body(block)`. It must leave the shared memory free for another call.
template <class Body>
void for_each_block(Index count, std::size_t shared_bytes, const Body& body) {
  if (count == 0) return;
  const Card& card = Card::instance();
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(std::min<Index>(count, 16 * card.multiprocessors())));
  config.blockDim = dim3(block_size);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = card.stream();
  check(cudaLaunchKernelEx(&config, run_blocks<Body>, body, count), "launching a kernel");
}

/// One thread calls `body(i)`.
template <class Body>
void for_each_index(Index count, const Body& body) {
  for_each_block(divide_up(count, block_size), 0, [=] __device__(Index block) {
    const Index i = block * block_size + threadIdx.x;
    if (i < count) body(i);
  });
}

template <class T>
__device__ T exchanged(T value, int distance) {
  return __shfl_xor_sync(whole_warp, value, distance);
}

/// The threads that share a row: one, a warp or a block. All of them must make each call.
struct Team {
  static constexpr std::size_t shared_bytes = block_size / warp_size * 16;
  int lane = 0, size = 1;

  /// Gives every thread the fold of all their values.
  template <class T, class Fold>
  __device__ T reduce(T value, const Fold& fold) const {
    static_assert(block_size / warp_size * sizeof(T) <= shared_bytes);
    if (size == 1) return value;
    for (int distance = warp_size / 2; distance > 0; distance /= 2) value = fold(value, exchanged(value, distance));
    if (size == warp_size) return value;
    T* of_warps = shared_as<T>();
    if (lane % warp_size == 0) of_warps[lane / warp_size] = value;
    __syncthreads();
    value = of_warps[0];
    for (int warp = 1; warp < block_size / warp_size; ++warp) value = fold(value, of_warps[warp]);
    __syncthreads();
    return value;
  }

  /// Folds `term(j)` for each `j` below `count`.
  template <class T, class Fold, class Term>
  __device__ T fold(Index count, T identity, const Fold& with, const Term& term) const {
    for (Index j = lane; j < count; j += size) identity = with(identity, static_cast<T>(term(j)));
    return reduce(identity, with);
  }

  template <class T, class Term>
  __device__ T sum(Index count, const Term& term) const {
    return fold(count, T{0}, Sum(), term);
  }
};

/// A team, whose size suits the number of columns, calls `body(row, team)`.
template <class Body>
void for_each_row(Index rows, Index columns, const Body& body) {
  const int size = columns <= 8 ? 1 : columns <= 2048 ? warp_size : block_size;
  for_each_block(divide_up(rows * size, block_size), Team::shared_bytes, [=] __device__(Index block) {
    const Index thread = block * block_size + threadIdx.x;
    if (thread / size < rows) body(thread / size, Team{static_cast<int>(thread % size), size});
  });
}

}  // namespace heed::detail::cuda

#undef HEED_HOST_DEVICE
