// Dropout whose masks are a function of seeds, so that none is stored and a run can be repeated.
#pragma once

#include <heed/backend/portable/rows.hpp>
#include <heed/nn/sequences.hpp>

namespace heed {
namespace detail {

/// One call's mask, with the seeds that it refers to.
struct DropoutCall {
  DropoutDraw draw{};
  Array<std::uint64_t> seeds{};
};

template <class T>
struct DropoutVjp {
  DropoutCall call;
  Array<std::int32_t> offsets;
  Sink<T> dx, d_base;

  void drop(const Array<T>& from, const T* onto, T* to) const {
    const Layout& layout = from.layout;
    launch(Dropout<T>{layout.elements(), from.address(), onto, to, call.draw, offsets.address(),
                      layout.elements(2, layout.rank())});
  }

  void operator()(const Array<T>& dy) const {
    d_base.add(dy);
    if (!dx) return;
    bool accumulate = false;
    T* target = dx.open(accumulate).address();
    drop(dy, accumulate ? target : nullptr, target);
  }
};

/// `base`, which may be absent, plus what is kept of `x`. Both are dense. `offsets` may be absent too.
template <class T>
Traced<T> dropped(const Traced<T>& x, const Traced<T>& base, const DropoutCall& call,
                  const Array<std::int32_t>& offsets) {
  DropoutVjp<T> vjp{call, offsets, x.sink(), base.sink()};
  auto y = Array<T>::uninitialised(x.value.sizes());
  vjp.drop(x.value, base.value.address(), y.address());
  return record(std::move(y), {&x, &base}, [&] { return std::move(vjp); });
}

}  // namespace detail

namespace nn {

/// Zeroes elements at the given rate and scales up the rest. Each call draws a new mask.
class Dropout {
 public:
  /// Drops nothing, as for inference.
  Dropout() = default;
  Dropout(float rate, std::uint64_t seed) : Dropout(rate, std::span(&seed, 1)) {}
  /// A seed for each position of the inputs' leading axis, or for each of their packed sequences. An example's masks
  /// then depend neither on the others in its batch nor on padding along the next axis.
  Dropout(float rate, std::span<const std::uint64_t> seeds) : rate_(rate), count_(std::ssize(seeds)) {
    if (!(rate >= 0 && rate < 1) || seeds.empty())
      throw UsageError("Dropout needs a rate from 0 to below 1, and a seed");
    if (rate > 0) seeds_ = detail::raw(Tensor<std::uint64_t, axes::Batch>::from(seeds, axes::Batch(count_)));
  }

  /// With `sequences`, the first two axes of `x` are one row and its packed tokens.
  template <AnyTensor X>
  auto operator()(const X& x, const Sequences* sequences = nullptr) {
    using Traced = detail::Traced<typename X::value_type>;
    const auto input = detail::operand<Traced>(x);
    if (rate_ > 0) return detail::wrap_like<X>(apply(dense(input), Traced(), sequences));
    return detail::wrap_like<X>(X::read_only ? copied(input) : input);
  }

  /// `residual + (*this)(x, sequences)` in one pass. The two have the same axes.
  template <AnyTensor X, class Y = decltype(detail::as_var(std::declval<X>()))>
  Y add(const X& residual, const std::type_identity_t<detail::VarOrTensor<Y>>& x,
        const Sequences* sequences = nullptr) {
    detail::expect_same_sizes("Dropout", residual, x);
    return {detail::Trusted(),
            apply(dense(detail::raw(x)), dense(detail::operand<typename Y::Raw>(residual)), sequences)};
  }

  float rate() const { return rate_; }

  /// For fused steps: the next call, on so many rows or sequences.
  detail::DropoutCall next(detail::Trusted, Index sequences) {
    if (count_ > 1) detail::expect_size("Dropout", "of the seeds", count_, sequences);
    return {{rate_, seeds_.address(), count_, calls_++}, seeds_};
  }

 private:
  template <class T>
  detail::Traced<T> apply(const detail::Traced<T>& x, const detail::Traced<T>& base, const Sequences* sequences) {
    const detail::Layout& layout = x.value.layout;
    if (sequences) return dropped(x, base, next({}, sequences->count()), sequences->offsets("Dropout", layout, 1));
    return dropped(x, base, next({}, layout.rank() > 0 ? layout[0].size : 1), {});
  }

  float rate_ = 0;
  Index count_ = 1;
  detail::Array<std::uint64_t> seeds_;
  std::uint64_t calls_ = 0;
};

}  // namespace nn
}  // namespace heed
