// The two floating-point formats of 16 bits. They store numbers; arithmetic on them runs in float.
#pragma once

#include <cstdint>
#include <type_traits>

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

namespace heed {
namespace detail {

HEED_HOST_DEVICE inline std::uint32_t float_bits(float x) { return __builtin_bit_cast(std::uint32_t, x); }
HEED_HOST_DEVICE inline float float_from(std::uint32_t bits) { return __builtin_bit_cast(float, bits); }

/// Drops the low `count` bits, rounding to nearest and ties to even.
HEED_HOST_DEVICE inline std::uint32_t rounded_off(std::uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

}  // namespace detail

/// IEEE half precision: 11 significant bits, up to 65,504.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;
  /// Rounds to nearest.
  HEED_HOST_DEVICE Float16(float value) : bits(0) {
    const std::uint32_t wide = detail::float_bits(value), magnitude = wide & 0x7FFFFFFFU;
    std::uint32_t narrow = detail::rounded_off(magnitude - (112U << 23), 13);
    // Adding one half leaves a subnormal result in the low bits.
    if (magnitude < 113U << 23) narrow = detail::float_bits(detail::float_from(magnitude) + 0.5F) & 0x7FFU;
    if (magnitude >= 143U << 23) narrow = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    bits = static_cast<std::uint16_t>(narrow | (wide >> 16 & 0x8000U));
  }

  HEED_HOST_DEVICE operator float() const {
    // Shifted into place, the bits are a float that is 2^112 too small. Subnormal halves take another way, as they
    // would pass through subnormal floats, which a thread may have set to be read as zero.
    const std::uint32_t magnitude = bits & 0x7FFFU;
    std::uint32_t wide = (magnitude << 13) + (112U << 23);
    if (magnitude >= 0x7C00U) wide |= 0x7F800000U;
    if (magnitude < 0x0400U) wide = detail::float_bits(static_cast<float>(magnitude) * 0x1p-24F);
    return detail::float_from(wide | (bits & 0x8000U) << 16);
  }
};

/// The upper half of a float: 8 significant bits, and the same range.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  /// Rounds to nearest.
  HEED_HOST_DEVICE BFloat16(float value) : bits(0) {
    const std::uint32_t wide = detail::float_bits(value);
    bits = static_cast<std::uint16_t>((wide & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC0U : detail::rounded_off(wide, 16));
  }

  HEED_HOST_DEVICE operator float() const { return detail::float_from(std::uint32_t{bits} << 16); }
};

namespace detail {

template <class T>
concept NarrowFloat = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// The type in which elements of type `T` are computed with.
template <class T>
using Computed = std::conditional_t<NarrowFloat<T>, float, T>;

template <class T>
inline constexpr bool is_real = std::is_floating_point_v<Computed<T>>;

template <class A, class B>
concept MeetsNarrowFloat = (NarrowFloat<A> || NarrowFloat<B>)&&!std::is_same_v<A, B> &&
                           std::is_arithmetic_v<Computed<A>> && std::is_arithmetic_v<Computed<B>>;

/// Whether a format holds all these floats without rounding.
template <class Element>
bool is_exact_in(const auto& values) {
  for (const float value : values) {
    if (static_cast<float>(Element(value)) != value) return false;
  }
  return true;
}

}  // namespace detail
}  // namespace heed

template <class A, class B>
  requires heed::detail::MeetsNarrowFloat<A, B>
struct std::common_type<A, B> : std::common_type<heed::detail::Computed<A>, heed::detail::Computed<B>> {};

#undef HEED_HOST_DEVICE
