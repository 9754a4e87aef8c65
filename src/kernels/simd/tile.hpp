// The inner loops of every float product: a few rows of the result at a time, held in registers.
#pragma once

#include "kernels/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline constexpr Index tile_rows = 6;
inline constexpr Index unrolled = 8;
inline constexpr Index panel_vectors = lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr Index panel_width = panel_vectors * lanes;
static_assert(PackedMatrix::column_step % panel_width == 0);

HWY_INLINE void fetch(const float* data, Index length) {
  __builtin_prefetch(data, 0, 2);
  for (Index at = line_floats; at < length; at += line_floats) __builtin_prefetch(data + at, 0, 2);
}

/// Memory that will be needed soon, fetched a little before each tile so that the wait hides behind arithmetic.
struct Upcoming {
  const float* data = nullptr;
  Index rows = 0, stride = 0, length = 0;

  static Upcoming dense(const float* data, Index count) { return {data, count / line_floats, line_floats, 1}; }

  Upcoming take(Index count) {
    const Upcoming part{data, std::min(count, rows), stride, length};
    data += part.rows * stride;
    rows -= part.rows;
    return part;
  }

  HWY_INLINE void fetch(Index count) {
    for (count = std::min(count, rows); count > 0; --count, --rows, data += stride) HWY_NAMESPACE::fetch(data, length);
  }
};

/// `Rows` rows of `job`, from `a` to `c`, by `Vectors` vectors of columns. The rows of `b` are dense. Each element is
/// summed in the order of `k`, so a row's result does not depend on how many rows there are.
template <Index Rows, Index Vectors>
HWY_INLINE void multiply_tile(const Gemm<float>& job, const float* a, float* c) {
  Floats sums[Rows][Vectors];
  const Index c_stride = job.c_stride;
  HEED_UNROLL
  for (Index j = 0; j < Vectors; ++j) {
    const Floats bias = job.bias ? load(job.bias + j * lanes) : splat(0);
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      if (j * lanes % line_floats == 0) __builtin_prefetch(c + i * c_stride + j * lanes, 1);
      sums[i][j] = bias;
    }
  }
  const float* b = job.b.data;
  const Index a_row = job.a.row_stride, a_step = job.a.column_stride, b_step = job.b.row_stride;
  const auto step = [&]() HWY_ATTR __attribute__((always_inline)) {
    Floats right[Vectors];
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j) right[j] = load(b + j * lanes);
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      const Floats factor = splat(a[i * a_row]);
      HEED_UNROLL
      for (Index j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(factor, right[j], sums[i][j]);
    }
    a += a_step;
    b += b_step;
    // Keeps the compiler from giving each unrolled step pointers of its own, for which there are no registers.
    asm("" : "+r"(a), "+r"(b));
  };
  Index left = job.k;
  if constexpr (Rows == tile_rows) {
    // With fewer turns, the processor predicts the end of the loop.
    for (; left >= unrolled; left -= unrolled) {
      HEED_UNROLL
      for (Index turn = 0; turn < unrolled; ++turn) step();
    }
  }
  for (; left > 0; --left) step();
  const bool accumulate = job.accumulate;
  HEED_UNROLL
  for (Index i = 0; i < Rows; ++i, c += c_stride) {
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j)
      store(accumulate ? sums[i][j] + load(c + j * lanes) : sums[i][j], c + j * lanes);
  }
}

/// `tiles` tiles, one below the other.
template <Index Rows, Index Vectors>
void multiply_tiles(const Gemm<float>& job, const float* a, float* c, Index tiles, std::span<Upcoming> upcoming) {
  std::array<Index, 2> shares{};
  for (std::size_t i = 0; i < upcoming.size(); ++i) shares[i] = parts_of(upcoming[i].rows, tiles);
  for (; tiles > 0; --tiles, a += Rows * job.a.row_stride, c += Rows * job.c_stride) {
    for (std::size_t i = 0; i < upcoming.size(); ++i) upcoming[i].fetch(shares[i]);
    multiply_tile<Rows, Vectors>(job, a, c);
  }
}

template <Index... I>
constexpr auto all_tiles(std::integer_sequence<Index, I...>) {
  return std::array{multiply_tiles<I / panel_vectors + 1, I % panel_vectors + 1>...};
}
inline constexpr auto tile_kernels = all_tiles(std::make_integer_sequence<Index, tile_rows * panel_vectors>());

/// `job` with at most `panel_width` columns, in whole vectors. Takes up to two stretches of memory to fetch.
HWY_INLINE void multiply_whole_panel(const Gemm<float>& job, std::span<Upcoming> upcoming = {}) {
  const auto tiles = [&](Index top, Index rows, Index count, std::span<Upcoming> fetch) HWY_ATTR {
    if (rows == 0 || count == 0) return;
    tile_kernels[(rows - 1) * panel_vectors + job.n / lanes - 1](job, job.a.data + top * job.a.row_stride,
                                                                 job.c + top * job.c_stride, count, fetch);
  };
  // Two middling tiles keep more multipliers busy than a full one and a thin one.
  const Index thin = job.m % tile_rows;
  const Index rest = thin > 0 && thin < 4 && job.m > tile_rows ? thin + tile_rows : thin;
  const Index last = rest > tile_rows ? rest / 2 : 0;
  tiles(0, tile_rows, (job.m - rest) / tile_rows, job.m > tile_rows ? upcoming : upcoming.first(0));
  tiles(job.m - rest, rest - last, 1, {});
  tiles(job.m - last, last, 1, {});
}

/// The same for any number of columns up to `panel_width`, where the rows of `b` can be read to a whole vector.
inline void multiply_panel(const Gemm<float>& job, std::span<Upcoming> upcoming) {
  if (job.n % lanes == 0) return multiply_whole_panel(job, upcoming);
  constexpr Index band = 4 * tile_rows;
  float bias[panel_width] = {};
  float result[band * panel_width];
  if (job.bias) std::copy_n(job.bias, job.n, bias);
  for (Index top = 0; top < job.m; top += band) {
    const Index rows = std::min(band, job.m - top);
    multiply_whole_panel(
        {rows, round_up(job.n, lanes), job.k, job.a.from(top, 0), job.b, result, panel_width, false, bias});
    for (Index i = 0; i < rows; ++i) {
      float* c = job.c + (top + i) * job.c_stride;
      for (Index j = 0; j < job.n; ++j)
        c[j] = job.accumulate ? c[j] + result[i * panel_width + j] : result[i * panel_width + j];
    }
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
