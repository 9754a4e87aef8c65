// Rounding the factors of a product to bfloat16. Two neighbours along the sum share the place of one float, the earlier
// in its lower half, so the tiles see a float product that is half as deep.
#pragma once

#include "kernels/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

/// The elements of `first`, and then those of `second`.
HWY_INLINE Floats rounded(Floats first, Floats second) {
  Floats both;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
  return both;
}

/// Each lane holds that of `low` and that of `high`.
HWY_INLINE Floats interleaved(Floats low, Floats high) {
  const Ints order = hn::Iota(ints, 0) * hn::Set(ints, 0x10001) + hn::Set(ints, lanes << 16);
  return hn::BitCast(floats, Ints{_mm512_permutexvar_epi16(order.raw, hn::BitCast(ints, rounded(low, high)).raw)});
}

/// Rounds `rows` dense rows of `depth` elements, and fills each up to a whole vector with zeros.
inline void round_along_rows(const float* from, Index from_stride, Index rows, Index depth, float* to, Index stride) {
  const Index whole = depth / (2 * lanes) * 2 * lanes;
  const Rest low{whole, std::min(depth - whole, lanes)}, high{whole + low.count, depth - whole - low.count};
  for (Index i = 0; i < rows; ++i, from += from_stride, to += stride) {
    for (Index p = 0; p < whole; p += 2 * lanes) store(rounded(load(from + p), load(from + p + lanes)), to + p / 2);
    if (whole < depth) store(rounded(low.get(from), high.get(from)), to + whole / 2);
  }
}

/// Rounds `depth` dense rows of `columns` elements into half as many, filled up in the same way.
inline void round_across_rows(const float* from, Index from_stride, Index depth, Index columns, float* to,
                              Index stride) {
  for (; depth >= 2; depth -= 2, from += 2 * from_stride, to += stride) {
    each_vector(columns, [&](auto part) HWY_ATTR {
      store(interleaved(part.get(from), part.get(from + from_stride)), to + part.at);
    });
  }
  each_vector(depth * columns, [&](auto part) HWY_ATTR { store(interleaved(part.get(from), splat(0)), to + part.at); });
}

/// The format of a product whose factors are rounded to bfloat16. See `Float32` for what a format has.
struct BFloat16 {
  static constexpr Index per_float = 2, row_floats = panel_width;

  static void pack_right(Matrix<float> b, Index depth, Index columns, float* to) {
    if (b.column_stride == 1) return round_across_rows(b.data, b.row_stride, depth, columns, to, panel_width);
    constexpr Index stride = odd_lines(most_panel_rows);
    alignas(64) float rows[lanes * stride];
    for (Index first = 0; first < columns; first += lanes) {
      const Index count = std::min(lanes, columns - first);
      round_along_rows(&b(0, first), b.column_stride, count, depth, rows, stride);
      pack(Matrix<float>{rows, stride}.transposed(), parts_of(depth, 2), count, to + first, panel_width);
    }
  }

  static Index left_floats(const Gemm<float>&, Index rows, Index depth) {
    return odd_lines(rows) * odd_lines(parts_of(depth, 2));
  }

  static LeftBlock pack_left(const Gemm<float>&, Matrix<float> a, Index rows, Index depth, float* to) {
    const bool along = a.column_stride == 1;
    const Index stride = odd_lines(along ? parts_of(depth, 2) : rows);
    along ? round_along_rows(a.data, a.row_stride, rows, depth, to, stride)
          : round_across_rows(a.data, a.column_stride, depth, rows, to, stride);
    return {along ? Matrix<float>{to, stride} : Matrix<float>{to, 1, stride}, multiply_panel<Left::bfloat16>};
  }
};

#endif

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
