// The inner loops of every float product: a few rows of the result at a time, held in registers.
#pragma once

#include "device/cpu/simd/fetch.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline constexpr Index tile_rows = 6;
inline constexpr Index panel_vectors = lanes == 16 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr Index panel_width = panel_vectors * lanes;
static_assert(HostMatrix::column_step % panel_width == 0);

HWY_INLINE Floats add_product(Floats sum, Floats a, Floats b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Given the choice of the three forms, g++ moves an unrolled loop's sums between registers, and at times to the
  // stack.
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return hn::MulAdd(a, b, sum);
#endif
}

/// How the left factor lies: as its strides say; as `pack_tiles` leaves it; strided, where each float of both
/// factors stands for two bfloat16 numbers or two integers; or strided, beside a right factor that `narrow_row` has
/// written.
enum class Left { strided, packed, bfloat16, int16, narrow_right };

/// Keeps the upper half of each float in a row of a panel. Two vectors then share the place of one.
HWY_INLINE void narrow_row(const float* row, float* to) {
  for (Index j = 0; j < panel_width; j += 2 * lanes) {
    const hn::ScalableTag<std::uint32_t> bits;
    const auto upper = [&](Index at) HWY_ATTR { return hn::ShiftRight<16>(hn::BitCast(bits, load(row + at))); };
    store(hn::BitCast(floats, upper(j) | hn::ShiftLeft<16>(upper(j + lanes))), to + j / 2);
  }
}

/// Vector `j` of such a row.
HWY_INLINE Floats widened(const float* row, Index j) {
  const Ints both = hn::BitCast(ints, load(row + j / 2 * lanes));
  return hn::BitCast(floats, j % 2 == 0 ? hn::ShiftLeft<16>(both) : both & hn::Set(ints, -65536));
}

HWY_INLINE float widened_element(const float* row, Index column) {
  float vector[lanes];
  store(widened(row, column / lanes), vector);
  return vector[column % lanes];
}

template <Left Layout>
HWY_INLINE Floats add_products(Floats sum, Floats a, Floats b) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (Layout == Left::bfloat16) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
  if constexpr (Layout == Left::int16) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
#elif HWY_TARGET == HWY_AVX2
  if constexpr (Layout == Left::int16) {
    Floats products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sum.raw), "=&x"(products.raw) : "x"(a.raw), "x"(b.raw));
    return sum;
  }
#endif
  return add_product(sum, a, b);
}

/// A packed tile holds its rows' elements in the order in which they are used, and then some slack for packing it.
constexpr Index packed_tile_floats(Index depth) { return depth * tile_rows + line_floats; }

/// Where row `top` of the left factor starts. If that is packed, `top` is the start of a tile.
template <Left Layout>
HWY_INLINE const float* left_rows(const Gemm<float>& job, Index top) {
  return job.a.data + (Layout == Left::packed ? top / tile_rows * packed_tile_floats(job.k) : top * job.a.row_stride);
}

/// Steps of a tile from one fetch to the next. A burst of fetches would stall until most had arrived.
constexpr Index fetch_period(Index rows) { return rows == tile_rows ? 4 : 2; }

/// `Rows` rows of `job`, from `a` to `c`, by `Vectors` vectors of columns. The rows of `b` are dense. Each element is
/// summed in the order of `k`, so a row's result does not depend on how many rows there are. Meanwhile it fetches
/// from `ahead` on, in steps of `pace`.
template <Left Layout, Index Rows, Index Vectors>
HWY_INLINE void multiply_tile(const Gemm<float>& job, const float* a, float* c, const float* ahead, Index pace) {
  Floats sums[Rows][Vectors];
  const Index c_stride = job.c_stride;
  const auto bias_of = [&](Index j) HWY_ATTR { return job.bias ? load(job.bias + j * lanes) : splat(0); };
  HEED_UNROLL
  for (Index j = 0; j < Vectors; ++j) {
    const Floats bias = Layout == Left::int16 ? splat(0) : bias_of(j);
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      if (j * lanes % line_floats == 0) __builtin_prefetch(c + i * c_stride + j * lanes, 1);
      sums[i][j] = bias;
    }
  }
  const float* b = job.b.data;
  constexpr bool packed = Layout == Left::packed;
  const Index a_row = packed ? 1 : job.a.row_stride, a_step = packed ? tile_rows : job.a.column_stride;
  const Index b_step = Layout == Left::strided        ? job.b.row_stride
                       : Layout == Left::narrow_right ? panel_width / 2
                                                      : panel_width;
  const auto step = [&]() HWY_ATTR __attribute__((always_inline)) {
    Floats right[Vectors];
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j) right[j] = Layout == Left::narrow_right ? widened(b, j) : load(b + j * lanes);
    if constexpr (Rows <= 2 && !packed) fetch_stream(b, Layout == Left::narrow_right ? panel_width / 2 : panel_width);
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      const Floats factor = splat(a[i * a_row]);
      HEED_UNROLL
      for (Index j = 0; j < Vectors; ++j) sums[i][j] = add_products<Layout>(sums[i][j], factor, right[j]);
    }
    a += a_step;
    b += b_step;
    // Keeps the compiler from giving each unrolled step pointers of its own, for which there are no registers.
    if constexpr (!packed) asm("" : "+r"(a), "+r"(b));
  };
  Index left = job.k;
  // With fewer turns, the processor predicts the end of the loop.
  constexpr Index unrolled = 2 * fetch_period(Rows);
  for (; left >= unrolled; left -= unrolled) {
    HEED_UNROLL
    for (Index turn = 0; turn < unrolled; ++turn) {
      if (turn % fetch_period(Rows) == 0) fetch_line(std::exchange(ahead, ahead + pace));
      step();
    }
  }
  for (; left > 0; --left) step();
  if constexpr (Layout == Left::int16) {
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j) {
      const Floats bias = bias_of(j), scales = load(b + j * lanes);
      HEED_UNROLL
      for (Index i = 0; i < Rows; ++i)
        sums[i][j] =
            hn::MulAdd(hn::ConvertTo(floats, hn::BitCast(ints, sums[i][j])) * scales, splat(a[i * a_row]), bias);
    }
  }
  const bool accumulate = job.accumulate;
  HEED_UNROLL
  for (Index i = 0; i < Rows; ++i, c += c_stride) {
    HEED_UNROLL
    for (Index j = 0; j < Vectors; ++j)
      store(accumulate ? sums[i][j] + load(c + j * lanes) : sums[i][j], c + j * lanes);
  }
}

/// `tiles` tiles, one below the other, from row `top` on.
template <Left Layout, Index Rows, Index Vectors>
void multiply_tiles(const Gemm<float>& job, Index top, Index tiles, Ahead& ahead) {
  const Index fetches = job.k / fetch_period(Rows);
  const Index pace = ahead.dense.floats > 0 && fetches > 0
                         ? std::min(line_floats, parts_of(ahead.dense.floats * Rows, (job.m - top) * fetches))
                         : 0;
  const Index share = ahead.rows.rows > 0 ? parts_of(ahead.rows.rows, tiles) : 0;
  const float* a = left_rows<Layout>(job, top);
  const Index a_step = left_rows<Layout>(job, Rows) - job.a.data;
  for (float* c = job.c + top * job.c_stride; tiles > 0; --tiles, a += a_step, c += Rows * job.c_stride) {
    ahead.rows.fetch(share);
    const Stretch part = ahead.dense.take(pace * fetches);
    multiply_tile<Layout, Rows, Vectors>(job, a, c, part.floats > 0 ? part.data : a, part.floats > 0 ? pace : 0);
  }
}

template <Left Layout, Index... I>
constexpr auto all_tiles(std::integer_sequence<Index, I...>) {
  return std::array{multiply_tiles<Layout, I / panel_vectors + 1, I % panel_vectors + 1>...};
}
template <Left Layout>
inline constexpr auto tile_kernels = all_tiles<Layout>(std::make_integer_sequence<Index, tile_rows * panel_vectors>());

/// `job` with at most `panel_width` columns, in whole vectors.
template <Left Layout>
HWY_INLINE void multiply_whole_panel(const Gemm<float>& job, Ahead ahead = {}) {
  const auto tiles = [&](Index top, Index rows, Index count) HWY_ATTR {
    if (rows == 0 || count == 0) return;
    tile_kernels<Layout>[(rows - 1) * panel_vectors + job.n / lanes - 1](job, top, count, ahead);
  };
  // A single tile reads its panel as fast as memory delivers it.
  if (job.m <= tile_rows) ahead = {};
  // Two middling tiles keep more multipliers busy than a full one and a thin one.
  const Index thin = job.m % tile_rows;
  const Index rest = Layout != Left::packed && thin > 0 && thin < 4 && job.m > tile_rows ? thin + tile_rows : thin;
  const Index last = rest > tile_rows ? rest / 2 : 0;
  tiles(0, tile_rows, (job.m - rest) / tile_rows);
  tiles(job.m - rest, rest - last, 1);
  tiles(job.m - last, last, 1);
}

/// The same for any number of columns up to `panel_width`, where the rows of `b` can be read to a whole vector.
template <Left Layout>
void multiply_panel(const Gemm<float>& job, const Ahead& ahead) {
  if (job.n % lanes == 0) return multiply_whole_panel<Layout>(job, ahead);
  constexpr Index band = 4 * tile_rows;
  float bias[panel_width] = {};
  float result[band * panel_width];
  if (job.bias) std::copy_n(job.bias, job.n, bias);
  for (Index top = 0; top < job.m; top += band) {
    const Index rows = std::min(band, job.m - top);
    const Matrix<float> a{left_rows<Layout>(job, top), job.a.row_stride, job.a.column_stride};
    multiply_whole_panel<Layout>({rows, round_up(job.n, lanes), job.k, a, job.b, result, panel_width, false, bias});
    for (Index i = 0; i < rows; ++i) {
      float* c = job.c + (top + i) * job.c_stride;
      for (Index j = 0; j < job.n; ++j)
        c[j] = job.accumulate ? c[j] + result[i * panel_width + j] : result[i * panel_width + j];
    }
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
