// Dropout whose masks are a function of seeds, so that none is stored and a run can be repeated.
#pragma once

#include <heed/autograd.hpp>
#include <heed/backend/portable_rows.hpp>

namespace heed {
namespace detail {

/// Runs `job` in equal parts, one for each key.
template <class T>
void launch_by_key(Dropout<T> job, std::span<const std::uint64_t> keys) {
  job.count /= static_cast<Index>(keys.size());
  for (const std::uint64_t key : keys) {
    job.key = key;
    launch(job);
    job.x += job.count;
    job.y += job.count;
    if (job.base) job.base += job.count;
  }
}

/// `base`, which may be absent, plus what is kept of `x`. Both are dense.
template <class T>
Traced<T> dropped(const Traced<T>& x, const Traced<T>& base, float rate, PoolVector<std::uint64_t> keys) {
  const Index count = x.value.layout.elements();
  auto y = Array<T>::uninitialised(x.value.sizes());
  launch_by_key(Dropout<T>{count, x.value.data(), base ? base.value.data() : nullptr, y.data(), rate}, keys);
  return record(std::move(y), {&x, &base}, [&] {
    return [count, rate, keys = std::move(keys), dx = x.sink(), d_base = base.sink()](const Array<T>& dy) {
      d_base.add(dy);
      if (!dx) return;
      bool accumulate = false;
      T* target = dx.open(accumulate).data();
      launch_by_key(Dropout<T>{count, dy.data(), accumulate ? target : nullptr, target, rate}, keys);
    };
  });
}

}  // namespace detail

namespace nn {

/// Zeroes elements at the given rate and scales up the rest. Each call draws a new mask.
class Dropout {
 public:
  /// Drops nothing, as for inference.
  Dropout() = default;
  Dropout(float rate, std::uint64_t seed) : Dropout(rate, std::span(&seed, 1)) {}
  /// A seed for each position of the inputs' leading axis. An example's masks then depend neither on the others in its
  /// batch nor on padding along the next axis.
  Dropout(float rate, std::span<const std::uint64_t> seeds) : rate_(rate), seeds_(seeds.begin(), seeds.end()) {
    if (!(rate >= 0 && rate < 1) || seeds.empty())
      throw UsageError("Dropout needs a rate from 0 to below 1, and a seed");
  }

  template <AnyTensor X>
  auto operator()(const X& x) {
    using Traced = detail::Traced<typename X::value_type>;
    const auto input = detail::operand<Traced>(x);
    if (rate_ == 0) return detail::wrap_like<X>(input);
    return detail::wrap_like<X>(dropped(dense(input), Traced(), rate_, next_keys(input.value.layout)));
  }

  /// `residual + (*this)(x)` in one pass. The two have the same axes.
  template <class T, class... Axes>
  Var<T, Axes...> add(const Var<T, Axes...>& residual, const std::type_identity_t<Var<T, Axes...>>& x) {
    const detail::Layout& layout = detail::raw(x).value.layout;
    for (int i = 0; i < layout.rank(); ++i) {
      detail::expect_size("Dropout", detail::shape_of<Axes...>.leaves[i].name,
                          detail::raw(residual).value.layout[i].size, layout[i].size);
    }
    return {detail::Trusted(), dropped(dense(detail::raw(x)), dense(detail::raw(residual)), rate_, next_keys(layout))};
  }

  float rate() const { return rate_; }

  /// For fused steps: the keys of the next call, whose input has a leading axis of this size.
  detail::PoolVector<std::uint64_t> next_keys(detail::Trusted, Index leading) {
    if (seeds_.size() > 1) detail::expect_size("Dropout", "of the seeds", std::ssize(seeds_), leading);
    detail::PoolVector<std::uint64_t> keys = seeds_;
    for (std::uint64_t& key : keys) key = detail::random_bits(key, calls_);
    ++calls_;
    return keys;
  }

 private:
  detail::PoolVector<std::uint64_t> next_keys(const detail::Layout& layout) {
    return next_keys(detail::Trusted(), layout.rank() > 0 ? layout[0].size : 1);
  }

  float rate_ = 0;
  detail::PoolVector<std::uint64_t> seeds_{0};
  std::uint64_t calls_ = 0;
};

}  // namespace nn
}  // namespace heed
