// Tensors of random numbers.
#pragma once

#include <limits>

#include <heed/backend/hash.hpp>
#include <heed/tensor/softmax.hpp>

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

  /// For each row along `A`, a position drawn with the probabilities `softmax<A>(logits)`. Throws Error for a row that
  /// has none: one that is empty, is all minus infinity, or holds a NaN or plus infinity.
  template <PlainAxis A, AnyTensor X>
  auto categorical(const X& logits) {
    using T = typename X::value_type;
    static_assert(sizeof(detail::Require<std::is_floating_point_v<T>, detail::elements_are_not_floating_point, T>) !=
                  0);
    using Check = detail::Without<X, detail::Factors::allowed, A>;
    if constexpr (detail::fails<Check> || !std::is_floating_point_v<T>) {
      return detail::refuse<Tensor<Index>>(sizeof(detail::Diagnostic<Check>));
    } else {
      const detail::Dims order = detail::with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
      const auto weights = dense(detail::softmax_rows<false>(permuted(value_of(detail::raw(logits)), order)));
      const auto drawn = detail::Array<Index>::uninitialised(weights.layout.without(order.count - 1).sizes());
      launch(detail::Categorical<T>{drawn.layout.elements(), logits.template size<A>(), weights.address(), next_key(),
                                    drawn.address()});
      return detail::wrap<Check>(drawn);
    }
  }

  // These explain a bare number in the place of an axis.
  // clang-format off
  template <class T = float, class... S> requires(detail::Scalar<S> || ...)
  auto uniform(S...) { return detail::refuse<Tensor<T>>(sizeof(detail::size_is_a_number<Generator, T>)); }
  template <class T = float, class... S> requires(detail::Scalar<S> || ...)
  auto normal(S...) { return detail::refuse<Tensor<T>>(sizeof(detail::size_is_a_number<Generator, T>)); }
  template <class T = Index, class... S> requires(detail::Scalar<S> || ...)
  auto integers(Index, Index, S...) { return detail::refuse<Tensor<T>>(sizeof(detail::size_is_a_number<Generator, T>)); }
  // clang-format on

 private:
  std::uint64_t next_key() { return detail::random_bits(seed_, calls_++); }

  /// The host draws them, so they are the same on every device.
  template <class T, class Draw>
  detail::Array<T> filled(const detail::Sizes& sizes, const Draw& draw) {
    return detail::Array<T>::written(sizes, [&, key = next_key()](T* to) {
      for (Index i = 0, count = detail::row_major(sizes).elements(); i < count; ++i)
        to[i] = static_cast<T>(draw(key, i));
    });
  }

  std::uint64_t seed_;
  std::uint64_t calls_ = 0;
};

}  // namespace heed
