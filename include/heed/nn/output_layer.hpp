// The last layer of a classifier or a language model.
#pragma once

#include <heed/backend/portable/output.hpp>
#include <heed/nn/affine.hpp>
#include <heed/nn/embedding.hpp>
#include <heed/nn/losses.hpp>
#include <heed/nn/options.hpp>

namespace heed::nn {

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

  /// The same layer, in which each logit x becomes cap × tanh(x / cap). A cap of 0 stands for none.
  OutputLayer capped(T cap) const {
    OutputLayer layer = *this;
    layer.cap_ = cap;
    return layer;
  }

  /// The logits.
  template <AnyTensor X>
  auto operator()(const X& x) const {
    using Check = detail::Features<X, Features, Classes>;
    if constexpr (detail::fails<Check>) {
      return detail::refuse<Var<T>>(sizeof(detail::Diagnostic<Check>));
    } else {
      const auto rows = rows_of(x);
      const auto logits =
          detail::wrap<Check>(affine_(rows, detail::with_features<Features>(rows.value.layout, classes())));
      return cap_ > 0 ? cap_ * tanh(logits / cap_) : logits;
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
    return backward_loss(on_device, x, targets, smoothing, scale, r_drop).item();
  }
  template <AnyTensor X>
  Tensor<double> backward_loss(OnDevice, const X& x, const auto& targets, T smoothing = 0, T scale = 1,
                               T r_drop = 0) const {
    const auto rows = rows_of(x);
    return cross_entropy_backward(rows, checked<X>(rows, targets), smoothing, scale, r_drop);
  }

  // The rest record no gradient.

  /// The log probability of each target, and 0 for one that is ignored.
  template <AnyTensor X>
  auto log_probability(const X& x, const auto& targets) const {
    const auto rows = rows_of(x);
    const auto wanted = checked<X>(rows, targets);
    const auto result = detail::Array<T>::uninitialised(wanted.sizes());
    scan(rows.value, {.targets = wanted.address(), .of_targets = result.address()});
    return detail::wrap<detail::Features<X, Features>>(result);
  }

  /// The log probability of every class.
  template <AnyTensor X>
  auto log_probabilities(const X& x) const {
    const auto rows = rows_of(x).value;
    const auto result = detail::Array<T>::uninitialised(detail::with_features<Features>(rows.layout, classes()));
    scan(rows, {.all = result.address()});
    return detail::wrap<detail::Features<X, Features, Classes>>(result);
  }

  /// The likeliest classes, best first, and the lower first among equals.
  template <AnyTensor X>
  auto likeliest(const X& x, Rank count) const {
    detail::expect_range("likeliest", Classes::name, affine_.outputs(), 0, count.size());
    const auto rows = rows_of(x).value;
    const detail::Sizes sizes = detail::with_features<Features>(rows.layout, count);
    const auto found = detail::Array<std::int32_t>::uninitialised(sizes);
    const auto scores = detail::Array<T>::uninitialised(sizes);
    scan(rows, {.count = count.size(), .best = scores.address(), .best_class = found.address()});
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

  /// `job` says which results are wanted.
  void scan(const detail::Array<T>& rows, detail::ScanLogits<T> job) const {
    job.rows = rows.layout.elements(0, rows.layout.rank() - 1);
    job.width = affine_.inputs();
    job.classes = affine_.outputs();
    job.x = rows.address();
    job.weight = affine_.plain();
    job.packed = packed_format(affine_.weight.values.value);
    job.bias = affine_.bias.value.address();
    job.axis = Classes::name;
    job.cap = cap_;
    launch(job);
  }

  Tensor<double> cross_entropy_backward(const detail::Traced<T>& x, const detail::Array<Index>& targets, T smoothing,
                                        T scale, T r_drop) const {
    const detail::Traced<T>&weight = affine_.weight.values, &bias = affine_.bias;
    if (!detail::needs_gradient<T>(std::array{&x, &weight, &bias}))
      throw Error("backward_loss: the layer keeps no gradient, or NoGrad is in force");
    if (cap_ > 0 && r_drop != 0) throw UsageError("backward_loss: R-Drop does not go with capped logits");
    const auto gradient = [](const detail::Traced<T>& of) {
      return of.tracked() ? of.sink().zeroed().address() : nullptr;
    };
    Tensor<double> loss;
    launch(detail::CrossEntropy<T>{targets.layout.elements(), affine_.inputs(), affine_.outputs(), x.value.address(),
                                   unpacked(weight.value).address(), bias.value.address(), targets.address(), smoothing,
                                   scale, gradient_or_spare(x.sink(), x.value.sizes()).address(), gradient(weight),
                                   gradient(bias), detail::raw(loss).address(), r_drop, Classes::name, cap_});
    detail::backpropagate({x.node.get()});
    return loss;
  }

  template <class X, class Integer, class... Axes>
  detail::Array<Index> checked(const detail::Traced<T>& rows, const Tensor<Integer, Axes...>& targets) const {
    static_assert(std::is_integral_v<Integer>, "heed: targets are integers; use cast<int> first");
    using Expected = decltype(detail::wrap<detail::Features<X, Features>>(rows.value));
    static_assert(sizeof(detail::Diagnostic<detail::SameAxes<Expected, Tensor<Integer, Axes...>>>) != 0);
    const detail::Layout& given = detail::raw(targets).layout;
    for (int i = 0; i < given.rank(); ++i) {
      detail::expect_size("OutputLayer", X::shape_constant.leaves[i].name, rows.value.layout[i].size, given[i].size);
    }
    return dense(detail::converted<Index>(detail::raw(targets)));
  }

  detail::Affine<T> affine_;
  T cap_ = 0;
};

}  // namespace heed::nn
