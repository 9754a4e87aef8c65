// Small products in shared memory. A block works on a tile of 32 × 32: each warp has four rows, and each lane a column.
#pragma once

#include "device/cuda/kernels/threads.hpp"

namespace heed::detail::cuda {

inline constexpr int tile_size = warp_size, warp_rows = tile_size * warp_size / block_size;

/// The spare column puts the elements of a column into different banks.
using Tile = float[tile_size][tile_size + 1];
struct SharedTiles {
  Tile left, right;
};

/// This thread's elements of a tile.
struct Entries {
  float of[warp_rows]{};
};

__device__ inline int tile_column() { return static_cast<int>(threadIdx.x) % warp_size; }
__device__ inline int tile_row(int r) { return static_cast<int>(threadIdx.x) / warp_size * warp_rows + r; }

/// Up to 32 dense rows, each of which starts at `row(i)`.
template <class Row>
struct Rows {
  Index count;
  Row row;

  /// Copies 32 columns from `first` on, with zeros beyond the ends.
  __device__ void load(Tile& tile, Index first, Index depth) const {
    const Index column = first + tile_column();
    for (int r = 0; r < warp_rows; ++r)
      tile[tile_row(r)][tile_column()] = tile_row(r) < count && column < depth ? row(tile_row(r))[column] : 0;
  }
};

template <class Row>
__device__ Rows<Row> rows_of(Index count, Row row) {
  return {min(count, Index{tile_size}), row};
}

/// left rightᵀ
template <class Left, class Right>
__device__ Entries dot_rows(const Left& left, const Right& right, Index depth) {
  auto& shared = *shared_as<SharedTiles>();
  Entries sums;
  for (Index first = 0; first < depth; first += tile_size) {
    left.load(shared.left, first, depth);
    right.load(shared.right, first, depth);
    __syncthreads();
    for (int d = 0; d < tile_size && tile_row(0) < left.count; ++d) {
      for (int r = 0; r < warp_rows; ++r) sums.of[r] += shared.left[tile_row(r)][d] * shared.right[tile_column()][d];
    }
    __syncthreads();
  }
  return sums;
}

/// target += weights source, or with the transpose of `weights`. An element of `target` always falls to the same
/// thread.
template <class Target, class Source>
__device__ void add_weighted_rows(const Target& target, const Entries& weights, bool transposed, const Source& source,
                                  Index depth) {
  auto& shared = *shared_as<SharedTiles>();
  for (int r = 0; r < warp_rows; ++r)
    (transposed ? shared.left[tile_column()][tile_row(r)] : shared.left[tile_row(r)][tile_column()]) = weights.of[r];
  for (Index first = 0; first < depth; first += tile_size) {
    source.load(shared.right, first, depth);
    __syncthreads();
    Entries sums;
    for (int j = 0; j < source.count && tile_row(0) < target.count; ++j) {
      for (int r = 0; r < warp_rows; ++r) sums.of[r] += shared.left[tile_row(r)][j] * shared.right[j][tile_column()];
    }
    for (int r = 0; r < warp_rows && tile_row(r) < target.count && first + tile_column() < depth; ++r)
      target.row(tile_row(r))[first + tile_column()] += sums.of[r];
    __syncthreads();
  }
}

}  // namespace heed::detail::cuda
