// Rounding the factors of a product to 16-bit integers, which AVX2 and VNNI multiply in pairs. The stretch
// of a row or column that one panel holds has a scale of its own, which follows its last pair.
#pragma once

#include "device/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

// `joined` holds the elements of `x` and then those of `y`; in `paired`, each lane holds that of `x` and that of `y`.
#if HWY_TARGET == HWY_AVX2
HWY_INLINE Ints nearest(Floats x) { return {_mm256_cvtps_epi32(x.raw)}; }
HWY_INLINE Ints joined(Ints x, Ints y) { return {_mm256_permute4x64_epi64(_mm256_packs_epi32(x.raw, y.raw), 0xD8)}; }
HWY_INLINE Ints paired(Ints x, Ints y) { return {_mm256_blend_epi16(x.raw, hn::ShiftLeft<16>(y).raw, 0xAA)}; }
#else
HWY_INLINE Ints nearest(Floats x) { return {_mm512_maskz_cvtps_epi32(0xFFFF, x.raw)}; }
HWY_INLINE Ints joined(Ints x, Ints y) {
  const Ints low_halves = hn::Iota(ints, 0) * hn::Set(ints, 0x40004) + hn::Set(ints, 0x20000);
  return {_mm512_permutex2var_epi16(x.raw, low_halves.raw, y.raw)};
}
HWY_INLINE Ints paired(Ints x, Ints y) {
  return {_mm512_mask_blend_epi16(0xAAAAAAAA, x.raw, hn::ShiftLeft<16>(y).raw)};
}
#endif

/// The scale that gives a stretch a Euclidean length of just under 2¹⁵. Then each element fits 16 bits, and by the
/// Cauchy-Schwarz inequality each sum of products fits 32. The constant stands for squares that were too small to
/// count.
HWY_INLINE Floats scale_for(Floats squares) { return hn::Sqrt(squares + splat(1e-35F)) * splat(1 / 32'700.0F); }

struct Int16 : PairFormat<Int16, Left::int16> {
  static constexpr Index scale_rows = 1;

  static void round_along_rows(const float* from, Index from_stride, Index rows, Index depth, float* to, Index stride) {
    const Index whole = depth / (2 * lanes) * 2 * lanes;
    const Rest low{whole, std::min(depth - whole, lanes)}, high{whole + low.count, depth - whole - low.count};
    const auto each_pair = [&](const float* row, const auto& visit) HWY_ATTR {
      for (Index p = 0; p < whole; p += 2 * lanes) visit(load(row + p), load(row + p + lanes), p / 2);
      if (whole < depth) visit(low.get(row), high.get(row), whole / 2);
    };
    // A band's scales are found together, since each takes long to arrive.
    for (Index top = 0; top < rows; top += lanes) {
      const Index count = std::min(lanes, rows - top);
      float scales[lanes] = {}, inverses[lanes];
      for (Index i = 0; i < count; ++i) {
        Floats even = splat(0), odd = splat(0);
        each_pair(from + (top + i) * from_stride, [&](Floats x, Floats y, Index) HWY_ATTR {
          even = hn::MulAdd(x, x, even), odd = hn::MulAdd(y, y, odd);
        });
        scales[i] = sum_of(even + odd);
      }
      store(scale_for(load(scales)), scales);
      store(splat(1) / load(scales), inverses);
      for (Index i = 0; i < count; ++i, to += stride) {
        const Floats inverse = splat(inverses[i]);
        each_pair(from + (top + i) * from_stride, [&](Floats x, Floats y, Index at) HWY_ATTR {
          store(hn::BitCast(floats, joined(nearest(x * inverse), nearest(y * inverse))), to + at);
        });
        to[parts_of(depth, 2)] = scales[i];
      }
    }
  }

  static void round_across_rows(const float* from, Index from_stride, Index depth, Index columns, float* to,
                                Index stride) {
    Index at = 0;
    for (; at + 2 * lanes <= columns; at += 2 * lanes)
      round_columns(from, from_stride, depth, to, stride, std::array{Whole{at}, Whole{at + lanes}});
    for (; at < columns; at += lanes)
      round_columns(from, from_stride, depth, to, stride, std::array{Rest{at, std::min(lanes, columns - at)}});
  }

 private:
  template <class Part, std::size_t Count>
  static HWY_INLINE void round_columns(const float* from, Index from_stride, Index depth, float* to, Index stride,
                                       const std::array<Part, Count>& parts) {
    const auto each_pair = [&](const auto& visit) HWY_ATTR __attribute__((always_inline)) {
      const float* row = from;
      for (Index p = 0; p < depth / 2; ++p, row += 2 * from_stride) {
        HEED_UNROLL
        for (std::size_t j = 0; j < Count; ++j) visit(parts[j].get(row), parts[j].get(row + from_stride), p, j);
      }
      for (std::size_t j = 0; depth % 2 == 1 && j < Count; ++j) visit(parts[j].get(row), splat(0), depth / 2, j);
    };
    Floats even[Count], odd[Count], inverse[Count];
    for (std::size_t j = 0; j < Count; ++j) even[j] = odd[j] = splat(0);
    each_pair([&](Floats x, Floats y, Index, std::size_t j)
                  HWY_ATTR { even[j] = hn::MulAdd(x, x, even[j]), odd[j] = hn::MulAdd(y, y, odd[j]); });
    for (std::size_t j = 0; j < Count; ++j) {
      const Floats scale = scale_for(even[j] + odd[j]);
      store(scale, to + parts_of(depth, 2) * stride + parts[j].at);
      inverse[j] = splat(1) / scale;
    }
    each_pair([&](Floats x, Floats y, Index p, std::size_t j) HWY_ATTR {
      store(hn::BitCast(floats, paired(nearest(x * inverse[j]), nearest(y * inverse[j]))),
            to + p * stride + parts[j].at);
    });
  }
};

#endif

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
