// The kernels of strips.hpp on the compiler's vectors, which need no flag: of 16 bytes, and of 32 on processors
// that turn out to have AVX2.
#pragma once

#include <bit>
#include <cstring>

#include <heed/backend/portable/strips.hpp>

namespace heed::detail {
namespace four_lanes {

inline constexpr Index lanes = 4;
using Floats [[gnu::vector_size(16)]] = float;
using Doubles [[gnu::vector_size(16)]] = double;  ///< half the lanes
using Bits [[gnu::vector_size(16)]] = std::uint32_t;
using Mask [[gnu::vector_size(16)]] = std::int32_t;

inline Doubles load_widened(const float* from) { return Doubles{from[0], from[1]}; }
inline Doubles lower(Floats x) { return Doubles{x[0], x[1]}; }
inline Doubles upper(Floats x) { return Doubles{x[2], x[3]}; }
inline Floats narrowed(Doubles low, Doubles high) {
  return Floats{static_cast<float>(low[0]), static_cast<float>(low[1]), static_cast<float>(high[0]),
                static_cast<float>(high[1])};
}

/// Four bools as a word, with just that of the lane true.
inline Bits lane_bools() {
  return std::endian::native == std::endian::little ? Bits{1, 1 << 8, 1 << 16, 1 << 24}
                                                    : Bits{1 << 24, 1 << 16, 1 << 8, 1};
}
inline Mask load(const bool* from) {
  std::uint32_t bools = 0;
  std::memcpy(&bools, from, lanes);
  return (bools & lane_bools()) == lane_bools();
}
inline void store(Mask x, bool* to) {
  Bits bools = reinterpret_cast<Bits>(x) & lane_bools();
  bools |= Bits{bools[2], bools[3], bools[0], bools[1]};
  bools |= Bits{bools[1], bools[0], bools[3], bools[2]};
  std::memcpy(to, &bools, lanes);
}

// `larger` and `smaller` give `a` if either is NaN.
inline Floats larger(Floats a, Floats b) { return b > a ? b : a; }
inline Floats smaller(Floats a, Floats b) { return b < a ? b : a; }
inline Floats square_root(Floats x) {
  return Floats{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])};
}
inline bool any(Mask x) { return (x[0] | x[1] | x[2] | x[3]) != 0; }

#include <heed/backend/portable/vectors.inc>

}  // namespace four_lanes

#ifdef __x86_64__
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma")
#endif

// It uses built-in functions because <immintrin.h> takes long to compile.
namespace eight_lanes {

inline constexpr Index lanes = 8;
using Floats [[gnu::vector_size(32)]] = float;
using Doubles [[gnu::vector_size(32)]] = double;
using Bits [[gnu::vector_size(32)]] = std::uint32_t;
using Mask [[gnu::vector_size(32)]] = std::int32_t;
using Half = four_lanes::Floats;

#ifdef __clang__
inline Doubles widened(Half x) { return __builtin_convertvector(x, Doubles); }
#else
inline Doubles widened(Half x) { return __builtin_ia32_cvtps2pd256(x); }
#endif
inline Doubles load_widened(const float* from) { return widened(four_lanes::load(from)); }
inline Doubles lower(Floats x) { return widened(Half{x[0], x[1], x[2], x[3]}); }
inline Doubles upper(Floats x) { return widened(Half{x[4], x[5], x[6], x[7]}); }
inline Floats narrowed(Doubles low, Doubles high) {
  const Half a = __builtin_ia32_cvtpd2ps256(low), b = __builtin_ia32_cvtpd2ps256(high);
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7);
#else
  return Floats{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]};
#endif
}

inline unsigned signs(Mask x) { return __builtin_ia32_movmskps256(reinterpret_cast<Floats>(x)); }
inline Mask load(const bool* from) {
  std::uint32_t low = 0, high = 0;
  std::memcpy(&low, from, 4), std::memcpy(&high, from + 4, 4);
  const Bits own{1, 1 << 8, 1 << 16, 1 << 24, 1, 1 << 8, 1 << 16, 1 << 24};
  return (Bits{low, low, low, low, high, high, high, high} & own) == own;
}
inline void store(Mask x, bool* to) {
  // The product moves each of four bits into a byte of its own.
  const std::uint64_t bools = (signs(x) % 16 | std::uint64_t{signs(x) / 16} << 32) * 0x204081 & 0x0101010101010101;
  std::memcpy(to, &bools, lanes);
}

inline Floats larger(Floats a, Floats b) { return __builtin_ia32_maxps256(b, a); }
inline Floats smaller(Floats a, Floats b) { return __builtin_ia32_minps256(b, a); }
#if __has_builtin(__builtin_elementwise_sqrt)
inline Floats square_root(Floats x) { return __builtin_elementwise_sqrt(x); }
#else
inline Floats square_root(Floats x) { return __builtin_ia32_sqrtps256(x); }
#endif
inline bool any(Mask x) { return signs(x) != 0; }

#include <heed/backend/portable/vectors.inc>

}  // namespace eight_lanes

#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
#endif

struct PortableStrips {
  template <class Strip>
  static void run(const Strip& strip) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return eight_lanes::run(strip);
#endif
    four_lanes::run(strip);
  }
};

}  // namespace heed::detail
