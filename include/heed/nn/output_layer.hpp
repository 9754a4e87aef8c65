// The last layer of a classifier or a language model.
#pragma once

#include <heed/nn/cross_entropy.hpp>
#include <heed/nn/embedding.hpp>
#include <heed/nn/options.hpp>

namespace heed::nn {

namespace definition {

/// What `OutputLayer::backward_loss` computes from its logits, in ordinary operations. A negative target is ignored.
template <PlainAxis Classes>
auto cross_entropy(const AnyTensor auto& logits, const AnyTensor auto& targets, double smoothing = 0) {
  const auto surprise = -log_softmax<Classes>(logits);
  const auto each =
      (1 - smoothing) * gather<Classes>(surprise, maximum(targets, 0)) + smoothing * mean<Classes>(surprise);
  return sum(where(targets >= 0, each, 0));
}

}  // namespace definition

/// Positions in a list of the likeliest classes.
using Rank = Axis<"rank">;

template <class Classes, class LogProbabilities>
struct Likeliest {
  Classes classes;
  LogProbabilities log_probabilities;
};

/// A linear map from the last axis to logits over `Classes`, with what usually follows it fused in. Its parameters are
/// `weight`, unless that is tied to an embedding, and `bias`.
template <PlainAxis Features, PlainAxis Classes, class T = float>
class OutputLayer {
 public:
  /// A target that counts for nothing, such as padding.
  static constexpr std::int32_t ignored = -1;

  OutputLayer(const Scope<T>& scope, Features features, Classes classes, Bias bias = Bias::learned)
      : OutputLayer(scope, Embedding<Classes, Features, T>(scope, classes, features), bias) {}

  OutputLayer(const Scope<T>& scope, const Embedding<Classes, Features, T>& tied, Bias bias = Bias::none)
      : affine_{detail::raw(tied)} {
    scope.untyped({}).note_tied(affine_.weight.name);
    if (bias == Bias::learned) affine_.bias = detail::raw(scope.parameter("bias", classes()));
  }

  Classes classes() const { return Classes(affine_.outputs()); }

  /// The logits.
  template <AnyTensor X>
  auto operator()(const X& x) const {
    using Check = detail::Features<X, Features, Classes>;
    if constexpr (detail::fails<Check>) {
      return detail::refuse<Var<T>>(sizeof(detail::Diagnostic<Check>));
    } else {
      const auto rows = rows_of(x);
      return detail::wrap<Check>(affine_(rows, detail::with_features<Features>(rows.value.layout, classes())));
    }
  }

  /// Returns the label-smoothed cross entropy, summed over the targets, and runs the backward pass of `scale` times
  /// that. `targets` has the axes of `x` but the last.
  ///
  /// For R-Drop (Liang et al., 2021), the second half of the batch repeats the first under other dropout masks. The
  /// backward pass then adds `r_drop` times the cross entropy of each half against the other's probabilities, which
  /// count as constants. That term is not in the result.
  template <AnyTensor X>
  double backward_loss(const X& x, const auto& targets, T smoothing = 0, T scale = 1, T r_drop = 0) const {
    const auto rows = rows_of(x);
    return cross_entropy_backward(affine_, rows, checked<X>(rows, targets), smoothing, scale, r_drop);
  }

  // The rest record no gradient.

  /// The log probability of each target, and 0 for one that is ignored.
  template <AnyTensor X>
  auto log_probability(const X& x, const auto& targets) const {
    const auto rows = rows_of(x);
    const auto wanted = checked<X>(rows, targets);
    const Index count = wanted.layout.elements();
    const auto result = detail::Array<T>::full(wanted.sizes(), 0);
    const auto pick = [&](Index row, Index first, std::span<const T> logits) {
      const Index at = wanted.data()[row] - first;
      if (at >= 0 && at < std::ssize(logits)) result.data()[row] = logits[at];
    };
    const auto summary = scan_logits(affine_, rows.value.data(), count, 0, pick);
    for (Index row = 0; row < count; ++row) result.data()[row] -= wanted.data()[row] < 0 ? 0 : summary.log_sum_exp[row];
    return detail::wrap<detail::Features<X, Features>>(result);
  }

  /// The log probability of every class.
  template <AnyTensor X>
  auto log_probabilities(const X& x) const {
    const auto rows = rows_of(x).value;
    const Index width = affine_.outputs();
    const auto result = detail::Array<T>::uninitialised(detail::with_features<Features>(rows.layout, classes()));
    const auto keep = [&](Index row, Index first, std::span<const T> logits) {
      std::copy(logits.begin(), logits.end(), result.data() + row * width + first);
    };
    const auto summary = scan_logits(affine_, rows.data(), row_count(rows), 0, keep);
    subtract_by_row(result, width, summary.log_sum_exp);
    return detail::wrap<detail::Features<X, Features, Classes>>(result);
  }

  /// The likeliest classes, best first, and the lower first among equals.
  template <AnyTensor X>
  auto likeliest(const X& x, Rank count) const {
    detail::expect_range("likeliest", Classes::name, affine_.outputs(), 0, count.size());
    const auto rows = rows_of(x).value;
    const auto summary = scan_logits(affine_, rows.data(), row_count(rows), count.size(), [](auto...) {});
    const detail::Sizes sizes = detail::with_features<Features>(rows.layout, count);
    const auto found = detail::Array<std::int32_t>::uninitialised(sizes);
    const auto scores = detail::Array<T>::uninitialised(sizes);
    std::copy(summary.best_class.begin(), summary.best_class.end(), found.data());
    std::copy(summary.best.begin(), summary.best.end(), scores.data());
    subtract_by_row(scores, count.size(), summary.log_sum_exp);
    using Check = detail::Features<X, Features, Rank>;
    using Result = Likeliest<decltype(detail::wrap<Check>(found)), decltype(detail::wrap<Check>(scores))>;
    return Result{detail::wrap<Check>(found), detail::wrap<Check>(scores)};
  }

 private:
  template <class X>
  detail::Traced<T> rows_of(const X& x) const {
    static_assert(sizeof(detail::Diagnostic<detail::Features<X, Features>>) != 0);
    return detail::feature_rows<T>("OutputLayer", x, Features(affine_.inputs()));
  }

  static Index row_count(const detail::Array<T>& rows) { return rows.layout.elements(0, rows.layout.rank() - 1); }

  static void subtract_by_row(const detail::Array<T>& rows, Index width, std::span<const T> amounts) {
    for (Index row = 0; row < std::ssize(amounts); ++row) {
      for (T& value : std::span(rows.data() + row * width, width)) value -= amounts[row];
    }
  }

  template <class X, class Integer, class... Axes>
  detail::Array<std::int32_t> checked(const detail::Traced<T>& rows, const Tensor<Integer, Axes...>& targets) const {
    static_assert(std::is_integral_v<Integer>, "heed: targets are integers; use cast<int> first");
    using Expected = decltype(detail::wrap<detail::Features<X, Features>>(rows.value));
    static_assert(sizeof(detail::Diagnostic<detail::SameAxes<Expected, Tensor<Integer, Axes...>>>) != 0);
    const detail::Layout& given = detail::raw(targets).layout;
    for (int i = 0; i < given.rank(); ++i) {
      detail::expect_size("OutputLayer", X::shape_constant.leaves[i].name, rows.value.layout[i].size, given[i].size);
    }
    return map_elements(
        [size = affine_.outputs()](Index target) {
          if (target != ignored) detail::expect_range("OutputLayer", Classes::name, size, target, target + 1);
          return static_cast<std::int32_t>(target);
        },
        detail::raw(targets));
  }

  detail::Affine<T> affine_;
};

}  // namespace heed::nn
