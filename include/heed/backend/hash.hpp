// Random bits as a function of a key and a counter, so that no generator's state has to be shared or saved.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

namespace heed::detail {

/// The `counter`-th output of a SplitMix64 stream that starts at `key`. It also serves to derive keys from keys.
HEED_HOST_DEVICE constexpr std::uint64_t random_bits(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t bits = key + (counter + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

/// Uniform on [0, 1).
HEED_HOST_DEVICE constexpr double random_fraction(std::uint64_t key, std::uint64_t counter) {
  return static_cast<double>(random_bits(key, counter) >> 11) * 0x1p-53;
}

/// Normal with mean 0 and variance 1, by the Box-Muller transform.
inline double random_normal(std::uint64_t key, std::uint64_t counter) {
  const double radius = std::sqrt(-2 * std::log(1 - random_fraction(key, 2 * counter)));
  return radius * std::cos(2 * std::numbers::pi * random_fraction(key, 2 * counter + 1));
}

}  // namespace heed::detail

#undef HEED_HOST_DEVICE
