// The kernels of the ordinary tensor operations: the source that the headers use, over Highway's vectors.
#pragma once

#include <heed/backend/kernel_table.hpp>

#include "device/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE::tensor_operations {

// The primitives of portable_vectors.hpp.
inline constexpr hn::ScalableTag<double> doubles;
inline constexpr hn::ScalableTag<std::uint32_t> words;
inline constexpr hn::Half<hn::ScalableTag<float>> half_floats;
inline constexpr hn::Rebind<std::uint8_t, hn::ScalableTag<float>> bools;
using Doubles = hn::Vec<decltype(doubles)>;
using Bits = hn::Vec<decltype(words)>;
using Mask = hn::Mask<decltype(floats)>;
using HWY_NAMESPACE::load;
using HWY_NAMESPACE::store;

inline Doubles splat_double(double x) { return hn::Set(doubles, x); }
inline Bits splat_bits(std::uint32_t x) { return hn::Set(words, x); }
inline Doubles load_doubles(const double* from) { return hn::LoadU(doubles, from); }
inline Doubles load_widened(const float* from) { return hn::PromoteTo(doubles, hn::LoadU(half_floats, from)); }
inline void store_doubles(Doubles x, double* to) { hn::StoreU(x, doubles, to); }
inline Mask load(const bool* from) {
  return hn::RebindMask(
      floats, hn::PromoteTo(ints, hn::LoadU(bools, reinterpret_cast<const std::uint8_t*>(from))) > hn::Zero(ints));
}
inline void store(Mask x, bool* to) {
  hn::StoreU(hn::U8FromU32(hn::IfThenElseZero(hn::RebindMask(words, x), splat_bits(1))), bools,
             reinterpret_cast<std::uint8_t*>(to));
}

inline Bits bits_of(Floats x) { return hn::BitCast(words, x); }
inline Floats floats_of(Bits x) { return hn::BitCast(floats, x); }
inline Floats to_floats(Bits x) { return hn::ConvertTo(floats, hn::BitCast(ints, x)); }
inline Bits to_integers(Floats x) { return hn::BitCast(words, hn::ConvertTo(ints, x)); }
inline Doubles lower(Floats x) { return hn::PromoteTo(doubles, hn::LowerHalf(half_floats, x)); }
inline Doubles upper(Floats x) { return hn::PromoteTo(doubles, hn::UpperHalf(half_floats, x)); }
inline Floats narrowed(Doubles low, Doubles high) {
  return hn::Combine(floats, hn::DemoteTo(half_floats, high), hn::DemoteTo(half_floats, low));
}

template <int Count>
Bits shift_left(Bits x) {
  return hn::ShiftLeft<Count>(x);
}
template <int Count>
Bits shift_right(Bits x) {
  return hn::ShiftRight<Count>(x);
}
inline Floats mul_add(Floats a, Floats b, Floats c) { return hn::MulAdd(a, b, c); }
inline Doubles mul_add(Doubles a, Doubles b, Doubles c) { return hn::MulAdd(a, b, c); }
inline Floats square_root(Floats x) { return hn::Sqrt(x); }

inline Mask is_nan(Floats x) { return hn::IsNaN(x); }
inline Mask both(Mask a, Mask b) { return hn::And(a, b); }
inline Mask either(Mask a, Mask b) { return hn::Or(a, b); }
inline Mask inverted(Mask x) { return hn::Not(x); }
inline bool any(Mask x) { return !hn::AllFalse(floats, x); }
inline Floats select(Mask pick, Floats a, Floats b) { return hn::IfThenElse(pick, a, b); }
inline Floats nan_if(Mask pick, Floats x) { return select(pick, splat(std::numeric_limits<float>::quiet_NaN()), x); }
// What Max and Min make of NaN depends on the processor.
inline Floats larger(Floats a, Floats b) { return HWY_ARCH_X86 ? hn::Max(b, a) : select(b > a, b, a); }
inline Floats smaller(Floats a, Floats b) { return HWY_ARCH_X86 ? hn::Min(b, a) : select(b < a, b, a); }

#include <heed/backend/vector_math.inc>

#include <heed/backend/vector_kernels.inc>

template <class... Jobs>
void set_group(JobSlots<Jobs...>& slots) {
  ((static_cast<Slot<Jobs>&>(slots).kernel = run), ...);
}

template <class... Groups>
void set_kernels(JobGroups<Groups...>& table) {
  (set_group(static_cast<Groups&>(table)), ...);
}

}  // namespace heed::detail::HWY_NAMESPACE::tensor_operations
HWY_AFTER_NAMESPACE();
