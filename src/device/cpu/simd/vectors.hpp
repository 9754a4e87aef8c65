// What all vector kernels share. The files in this folder are compiled once for each instruction set, by target.cpp.
// Just the code between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE uses that set, and it has a namespace of its own,
// so the linker cannot hand its instructions to another caller.
#pragma once

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/layer_jobs.hpp>

#define HEED_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::ScalableTag<float> floats;
inline constexpr hn::ScalableTag<std::int32_t> ints;
using Floats = hn::Vec<decltype(floats)>;
using Ints = hn::Vec<decltype(ints)>;
inline constexpr Index lanes = HWY_LANES(float);
inline constexpr Index line_floats = 16;
inline constexpr float lowest = std::numeric_limits<float>::lowest();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

constexpr Index parts_of(Index total, Index part) { return (total + part - 1) / part; }
constexpr Index round_up(Index value, Index step) { return parts_of(value, step) * step; }
/// The size of the fewest equal parts of at most `most`.
constexpr Index even_part(Index total, Index most) { return total == 0 ? 1 : parts_of(total, parts_of(total, most)); }
/// A row stride of an odd number of cache lines, so that the rows of a column fall into different cache sets.
constexpr Index odd_lines(Index columns) { return (parts_of(columns, line_floats) | 1) * line_floats; }

HWY_INLINE Floats splat(float value) { return hn::Set(floats, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(floats, from); }
HWY_INLINE void store(Floats value, float* to) { hn::StoreU(value, floats, to); }
HWY_INLINE float sum_of(Floats value) { return hn::GetLane(hn::SumOfLanes(floats, value)); }
HWY_INLINE float max_of(Floats value) { return hn::GetLane(hn::MaxOfLanes(floats, value)); }

/// A whole vector of a row.
struct Whole {
  Index at;
  HWY_INLINE Floats get(const float* row, float = 0) const { return load(row + at); }
  HWY_INLINE void put(Floats value, float* row) const { store(value, row + at); }
  HWY_INLINE Floats only(Floats value) const { return value; }
};

/// The end of a row, which does not fill a vector.
struct Rest {
  Index at, count;
  HWY_INLINE Floats get(const float* row, float padding = 0) const {
#if HWY_TARGET <= HWY_AVX2 && !HWY_IS_ASAN
    const auto mask = hn::FirstN(floats, count);
    return hn::IfThenElse(mask, hn::MaskedLoad(mask, floats, row + at), splat(padding));
#else
    float values[lanes];
    store(splat(padding), values);
    std::memcpy(values, row + at, count * sizeof(float));
    return load(values);
#endif
  }
  HWY_INLINE void put(Floats value, float* row) const {
#if HWY_TARGET == HWY_AVX3 && !HWY_IS_ASAN
    hn::BlendedStore(value, hn::FirstN(floats, count), floats, row + at);
#else
    float values[lanes];
    store(value, values);
    std::memcpy(row + at, values, count * sizeof(float));
#endif
  }
  /// Zeroes the lanes beyond the row.
  HWY_INLINE Floats only(Floats value) const { return hn::IfThenElseZero(hn::FirstN(floats, count), value); }
};

template <class Visit>
HWY_INLINE void each_vector(Index count, const Visit& visit) {
  Index at = 0;
  for (; at + lanes <= count; at += lanes) visit(Whole{at});
  if (at < count) visit(Rest{at, count - at});
}

/// eˣ for x up to 88, to about 2 units in the last place; exactly 0 below -87.
HWY_INLINE Floats exponential(Floats x) {
  // Adding 1.5 × 2²³ rounds x / ln 2 to a whole number, and leaves that in the low bits.
  const Floats rounder = splat(0x1.8p23F);
  const Floats rounded = hn::MulAdd(x, splat(1.44269504F), rounder);
  const Floats whole = rounded - rounder;
  const Floats rest = hn::MulAdd(whole, splat(2.12194440e-4F), hn::MulAdd(whole, splat(-0.693359375F), x));
  Floats series = splat(1.0F / 720);
  HEED_UNROLL
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
    series = hn::MulAdd(series, rest, splat(term));
  const Ints bits = hn::BitCast(ints, series) + hn::ShiftLeft<23>(hn::BitCast(ints, rounded));
  return hn::IfThenZeroElse(x < splat(-87), hn::BitCast(floats, bits));
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
