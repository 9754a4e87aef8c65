// The inner loop of every float product: a few rows of the result, held in registers.
#pragma once

#include "kernels/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline constexpr Index tile_rows = 6;
inline constexpr Index panel_vectors = lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr Index panel_width = panel_vectors * lanes;
static_assert(PackedMatrix::column_step % panel_width == 0);

/// `job` with `Rows` rows and `Vectors` vectors of columns. The rows of `b` are dense. Each element is summed in the
/// order of `k`, so a row's result does not depend on how many rows there are.
template <Index Rows, Index Vectors>
void multiply_tile(const Gemm<float>& job) {
  Floats sums[Rows][Vectors];
  HEED_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j) {
      if (j * lanes % line_floats == 0) __builtin_prefetch(job.c + i * job.c_stride + j * lanes, 1);
      sums[i][j] = job.bias ? load(job.bias + j * lanes) : splat(0);
    }
  }
  const float* a = job.a.data;
  const float* b = job.b.data;
  const Index a_row = job.a.row_stride, a_step = job.a.column_stride, b_step = job.b.row_stride;
  for (Index left = job.k; left > 0; --left, a += a_step, b += b_step) {
    Floats right[Vectors];
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j) right[j] = load(b + j * lanes);
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      const Floats factor = splat(a[i * a_row]);
      HEED_UNROLL
      for (Index j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(factor, right[j], sums[i][j]);
    }
  }
  float* c = job.c;
  const Index c_stride = job.c_stride;
  const bool accumulate = job.accumulate;
  HEED_UNROLL
  for (Index i = 0; i < Rows; ++i, c += c_stride) {
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j)
      store(accumulate ? sums[i][j] + load(c + j * lanes) : sums[i][j], c + j * lanes);
  }
}

using TileKernel = void (*)(const Gemm<float>&);

template <Index... I>
constexpr std::array<TileKernel, sizeof...(I)> all_tiles(std::integer_sequence<Index, I...>) {
  return {multiply_tile<I / panel_vectors + 1, I % panel_vectors + 1>...};
}
inline constexpr auto tile_kernels = all_tiles(std::make_integer_sequence<Index, tile_rows * panel_vectors>());

/// A tile whose last vector is not full goes through a buffer.
inline void multiply_ragged_tile(const Gemm<float>& job, TileKernel kernel) {
  float bias[panel_width] = {};
  float result[tile_rows * panel_width];
  if (job.bias) std::copy_n(job.bias, job.n, bias);
  kernel({job.m, job.n, job.k, job.a, job.b, result, panel_width, false, bias});
  for (Index i = 0; i < job.m; ++i) {
    float* c = job.c + i * job.c_stride;
    for (Index j = 0; j < job.n; ++j)
      c[j] = job.accumulate ? c[j] + result[i * panel_width + j] : result[i * panel_width + j];
  }
}

/// Memory that the next panel will need, fetched a little before each tile so that the wait hides behind arithmetic.
struct Upcoming {
  const float* data = nullptr;
  Index rows = 0, stride = 0, length = 0;

  void fetch(Index count) {
    for (count = std::min(count, rows); count > 0; --count, --rows, data += stride) {
      for (Index at = 0; at < length; at += line_floats) __builtin_prefetch(data + at, 0, 2);
    }
  }
};

/// `job` with at most `panel_width` columns, where the rows of `b` can be read to a whole vector. If `a` is packed in
/// tiles, `a_tile` is the distance from one to the next.
inline void multiply_panel(Gemm<float> job, Upcoming upcoming = {}, Index a_tile = 0) {
  const Index vectors = parts_of(job.n, lanes);
  const Index share = job.m > tile_rows ? parts_of(upcoming.rows, parts_of(job.m, tile_rows)) : 0;
  for (Index left = job.m; left > 0; left -= job.m) {
    // Two middling tiles keep more multipliers busy than a full one and a thin one.
    job.m = left <= tile_rows ? left : a_tile == 0 && left < 2 * tile_rows ? (left + 1) / 2 : tile_rows;
    upcoming.fetch(share);
    const TileKernel kernel = tile_kernels[(job.m - 1) * panel_vectors + vectors - 1];
    job.n % lanes == 0 ? kernel(job) : multiply_ragged_tile(job, kernel);
    job.a.data += a_tile > 0 ? a_tile : job.m * job.a.row_stride;
    job.c += job.m * job.c_stride;
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
