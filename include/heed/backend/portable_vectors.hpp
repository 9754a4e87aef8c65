// The kernels of vector_jobs.hpp on the compiler's vectors of 16 bytes, which need no flag.
#pragma once

#include <bit>
#include <cstring>

#include <heed/backend/kernel_table.hpp>

namespace heed::detail {
namespace portable_vectors {

inline constexpr Index lanes = 4;
using Floats [[gnu::vector_size(16)]] = float;
using Doubles [[gnu::vector_size(16)]] = double;  ///< half the lanes
using Bits [[gnu::vector_size(16)]] = std::uint32_t;
using Mask [[gnu::vector_size(16)]] = std::int32_t;

template <class Vector>
Vector read(const void* from) {
  Vector x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

inline Floats splat(float x) { return Floats{x, x, x, x}; }
inline Doubles splat_double(double x) { return Doubles{x, x}; }
inline Bits splat_bits(std::uint32_t x) { return Bits{x, x, x, x}; }
inline Floats load(const float* from) { return read<Floats>(from); }
inline Doubles load_doubles(const double* from) { return read<Doubles>(from); }
inline Doubles load_widened(const float* from) { return Doubles{from[0], from[1]}; }
inline void store(Floats x, float* to) { std::memcpy(to, &x, sizeof x); }
inline void store_doubles(Doubles x, double* to) { std::memcpy(to, &x, sizeof x); }

/// Four bools as a word, with just that of the lane true.
inline Bits lane_bools() {
  return std::endian::native == std::endian::little ? Bits{1, 1 << 8, 1 << 16, 1 << 24}
                                                    : Bits{1 << 24, 1 << 16, 1 << 8, 1};
}
inline Mask load(const bool* from) { return (splat_bits(read<std::uint32_t>(from)) & lane_bools()) == lane_bools(); }
inline void store(Mask x, bool* to) {
  Bits bools = reinterpret_cast<Bits>(x) & lane_bools();
  bools |= Bits{bools[2], bools[3], bools[0], bools[1]};
  bools |= Bits{bools[1], bools[0], bools[3], bools[2]};
  std::memcpy(to, &bools, lanes);
}

inline Bits bits_of(Floats x) { return reinterpret_cast<Bits>(x); }
inline Floats floats_of(Bits x) { return reinterpret_cast<Floats>(x); }
/// These two take the bits for signed integers.
inline Floats to_floats(Bits x) { return __builtin_convertvector(reinterpret_cast<Mask>(x), Floats); }
inline Bits to_integers(Floats x) { return reinterpret_cast<Bits>(__builtin_convertvector(x, Mask)); }
inline Doubles lower(Floats x) { return Doubles{x[0], x[1]}; }
inline Doubles upper(Floats x) { return Doubles{x[2], x[3]}; }
inline Floats narrowed(Doubles low, Doubles high) {
  return Floats{static_cast<float>(low[0]), static_cast<float>(low[1]), static_cast<float>(high[0]),
                static_cast<float>(high[1])};
}

template <int Count>
Bits shift_left(Bits x) {
  return x << Count;
}
template <int Count>
Bits shift_right(Bits x) {
  return x >> Count;
}
inline Floats mul_add(Floats a, Floats b, Floats c) { return a * b + c; }
inline Doubles mul_add(Doubles a, Doubles b, Doubles c) { return a * b + c; }

inline Mask is_nan(Floats x) { return x != x; }  // NOLINT(misc-redundant-expression)
inline Mask both(Mask a, Mask b) { return a & b; }
inline Mask either(Mask a, Mask b) { return a | b; }
inline Mask inverted(Mask x) { return ~x; }
inline Floats select(Mask pick, Floats a, Floats b) { return pick ? a : b; }
inline Floats nan_if(Mask pick, Floats x) { return floats_of(bits_of(x) | reinterpret_cast<Bits>(pick)); }

// `larger` and `smaller` give `a` if either is NaN.
#ifdef __SSE2__
inline Floats larger(Floats a, Floats b) { return __builtin_ia32_maxps(b, a); }
inline Floats smaller(Floats a, Floats b) { return __builtin_ia32_minps(b, a); }
inline Floats square_root(Floats x) { return __builtin_ia32_sqrtps(x); }
inline bool any(Mask x) { return __builtin_ia32_movmskps(reinterpret_cast<Floats>(x)) != 0; }
#else
inline Floats larger(Floats a, Floats b) { return b > a ? b : a; }
inline Floats smaller(Floats a, Floats b) { return b < a ? b : a; }
inline Floats square_root(Floats x) {
  return Floats{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])};
}
inline bool any(Mask x) { return (x[0] | x[1] | x[2] | x[3]) != 0; }
#endif

#include <heed/backend/vector_math.inc>

#include <heed/backend/vector_kernels.inc>

#if defined(__x86_64__)
/// The same code, compiled for the instructions that most processors have and that the compiler may not assume.
template <class Job>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_fma(const Job& job) {
  run(job);
}
#endif

}  // namespace portable_vectors

template <class Job>
  requires std::is_base_of_v<Slot<Job>, function::VectorSlots>
void portable(const Job& job) {
  #if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return portable_vectors::run_with_fma(job);
#endif
  portable_vectors::run(job);
}

}  // namespace heed::detail
