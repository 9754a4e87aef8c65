// Rounding the factors of a product to bfloat16.
#pragma once

#include "device/cpu/simd/pack.hpp"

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

struct BFloat16 : PairFormat<BFloat16, Left::bfloat16> {
  static constexpr Index scale_rows = 0;

  static void round_along_rows(const float* from, Index from_stride, Index rows, Index depth, float* to, Index stride) {
    const Index whole = depth / (2 * lanes) * 2 * lanes;
    const Rest low{whole, std::min(depth - whole, lanes)}, high{whole + low.count, depth - whole - low.count};
    for (Index i = 0; i < rows; ++i, from += from_stride, to += stride) {
      for (Index p = 0; p < whole; p += 2 * lanes) store(rounded(load(from + p), load(from + p + lanes)), to + p / 2);
      if (whole < depth) store(rounded(low.get(from), high.get(from)), to + whole / 2);
    }
  }

  static void round_across_rows(const float* from, Index from_stride, Index depth, Index columns, float* to,
                                Index stride) {
    for (; depth >= 2; depth -= 2, from += 2 * from_stride, to += stride) {
      each_vector(columns, [&](auto part) HWY_ATTR {
        store(interleaved(part.get(from), part.get(from + from_stride)), to + part.at);
      });
    }
    each_vector(depth * columns,
                [&](auto part) HWY_ATTR { store(interleaved(part.get(from), splat(0)), to + part.at); });
  }
};

#endif

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
