// Tensors of random numbers.
#pragma once

#include <limits>

#include <heed/backend/hash.hpp>
#include <heed/tensor/tensor.hpp>

namespace heed {

/// A seeded source of random tensors; not for cryptography. The numbers depend on the seed and the calls alone, and not
/// on the standard library's distributions. A copy repeats them.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : seed_(seed) {}

  /// Uniform on [0, 1).
  template <std::floating_point T = float, AnyAxis... Axes>
  Tensor<T, Axes...> uniform(Axes... axes) {
    // No more bits than T holds, so that none rounds up to 1.
    constexpr int digits = std::min(std::numeric_limits<T>::digits, 53);
    const auto draw = [](std::uint64_t key, Index i) {
      return static_cast<T>(detail::random_bits(key, i) >> (64 - digits)) / static_cast<T>(std::uint64_t{1} << digits);
    };
    return {detail::Trusted(), filled<T>(detail::sizes_of(axes...), draw)};
  }

  /// Normal, with mean 0 and variance 1.
  template <std::floating_point T = float, AnyAxis... Axes>
  Tensor<T, Axes...> normal(Axes... axes) {
    return {detail::Trusted(), filled<T>(detail::sizes_of(axes...), detail::random_normal)};
  }

  /// Uniform from `low` up to but not including `high`.
  template <std::integral T = Index, AnyAxis... Axes>
  Tensor<T, Axes...> integers(std::type_identity_t<T> low, std::type_identity_t<T> high, Axes... axes) {
    if (low >= high) {
      throw Error("integers: there are none from " + std::to_string(low) + " up to " + std::to_string(high));
    }
    const auto first = static_cast<std::uint64_t>(low);  // NOLINT(bugprone-signed-char-misuse): wraps on purpose
    const std::uint64_t count = static_cast<std::uint64_t>(high) - first;
    const auto draw = [=](std::uint64_t key, Index i) {
      std::uint64_t bits = detail::random_bits(key, i);
      // The lowest 2^64 mod count values would favour small results.
      for (std::uint64_t retry = 0; bits < -count % count; ++retry) bits = detail::random_bits(bits, retry);
      return first + bits % count;
    };
    return {detail::Trusted(), filled<T>(detail::sizes_of(axes...), draw)};
  }

 private:
  template <class T, class Draw>
  detail::Array<T> filled(const detail::Sizes& sizes, const Draw& draw) {
    const std::uint64_t key = detail::random_bits(seed_, calls_++);
    auto array = detail::Array<T>::uninitialised(sizes);
    for (Index i = 0, count = array.layout.elements(); i < count; ++i) array.data()[i] = static_cast<T>(draw(key, i));
    return array;
  }

  std::uint64_t seed_;
  std::uint64_t calls_ = 0;
};

}  // namespace heed
