// The two floating-point formats of 16 bits, as storage.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

namespace heed {

struct Half {
  std::uint16_t bits;

  /// Exact if the format has the number, and otherwise some other number.
  static Half truncated(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7FFFFFFFU;
    const std::uint32_t narrow = magnitude < (113U << 23)
                                     ? static_cast<std::uint32_t>(std::bit_cast<float>(magnitude) * 0x1p24F)
                                     : (magnitude - (112U << 23)) >> 13;
    return {static_cast<std::uint16_t>((narrow & 0x7FFFU) | (wide >> 16 & 0x8000U))};
  }

  explicit operator float() const {
    // Shifted into place, the bits are a float that is 2^112 too small. Subnormal halves take another way, as they
    // would pass through subnormal floats, which a thread may have set to be read as zero.
    const std::uint32_t magnitude = bits & 0x7FFFU;
    std::uint32_t wide = (magnitude << 13) + (112U << 23);
    if (magnitude >= 0x7C00U) wide |= 0x7F800000U;
    if (magnitude < 0x0400U) wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
  }
};

struct BrainFloat {
  std::uint16_t bits;

  static BrainFloat truncated(float value) {
    return {static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16)};
  }
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

template <class Element>
bool is_exact_in(std::span<const float> values) {
  return std::ranges::all_of(values,
                             [](float value) { return static_cast<float>(Element::truncated(value)) == value; });
}

}  // namespace heed
