// The kernels of the ordinary tensor operations: the source that the headers use, over Highway's vectors.
#pragma once

#include <heed/backend/portable/map.hpp>
#include <heed/backend/portable/reduce.hpp>

#include "device/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE::tensor_operations {

// The primitives of portable/vectors.hpp.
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

#include <heed/backend/portable/vector_math.inc>

#include <heed/backend/portable/vector_kernels.inc>

}  // namespace heed::detail::HWY_NAMESPACE::tensor_operations
HWY_AFTER_NAMESPACE();

namespace heed::detail::HWY_NAMESPACE {

struct TunedStrips {
  template <class Strip>
  static void run(const Strip& strip) {
    tensor_operations::run(strip);
  }
};

template <class... Functions>
constexpr std::array<MapKernel, sizeof...(Functions)> map_kernels(Opcodes<Functions...>) {
  return {map_strip<TunedStrips, Functions>...};
}

inline void map_floats(const Map& job) {
  static constexpr auto kernels = map_kernels(function::Vectorised());
  has_strip(job.opcode, job.x[job.inputs - 1].type) ? map_in_strips(kernels[job.opcode], job) : portable(job);
}

template <class... Reduction>
void reduce_floats(const Reduce& job) {
  auto kernel = job.on_host;
  if (job.x.type == element_type<float>)
    ((kernel = job.opcode == Reductions::of<Reduction>() ? reduce_on_host<Reduction, float, TunedStrips> : kernel),
     ...);
  kernel(job);
}

inline void set_tensor_kernels(Device& device) {
  device.set(map_floats);
  device.set<Reduce>(reduce_floats<Sum, Mean, Prod, Max, Min>);
  device.set<FindExtreme>([](const FindExtreme& job) {
    job.x.type == element_type<float> ? find_extreme_on_host<float, TunedStrips>(job) : portable(job);
  });
  device.set<Softmax<float>>(portable<TunedStrips>);
  device.set<SoftmaxBackward<float>>(portable<TunedStrips>);
}

}  // namespace heed::detail::HWY_NAMESPACE
