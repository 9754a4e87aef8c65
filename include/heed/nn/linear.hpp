// A fully connected layer.
#pragma once

#include <heed/nn/affine.hpp>
#include <heed/nn/options.hpp>

namespace heed::nn {

/// The axes of a weight matrix have names of their own, so that a layer may map an axis to itself.
using OutFeatures = Axis<"out_features">;
using InFeatures = Axis<"in_features">;

/// Maps the last axis, `In`, to `Out`; either may be merged. Its parameters are `weight`, which is `[out, in]` and
/// starts Xavier-uniform, and `bias`, which starts at zero.
template <AnyAxis In, AnyAxis Out, class T = float>
class Linear {
 public:
  Linear(const Scope<T>& scope, In in, Out out, Bias bias = Bias::learned)
      : in_(in),
        out_(out),
        affine_{scope.weight("weight", detail::Use::product, init::xavier_uniform(), OutFeatures(out.size()),
                             InFeatures(in.size()))} {
    if (bias == Bias::learned) affine_.bias = detail::raw(scope.parameter("bias", OutFeatures(out.size())));
  }

  /// Takes a Tensor or a Var, and returns a Var.
  template <AnyTensor X>
  auto operator()(const X& x) const {
    using Check = detail::Features<X, In, Out>;
    if constexpr (detail::fails<Check>) {
      return detail::refuse<Var<T>>(sizeof(detail::Diagnostic<Check>));
    } else {
      const auto rows = detail::feature_rows<T>("Linear", x, in_);
      return detail::wrap<Check>(affine_(rows, detail::with_features<In>(rows.value.layout, out_)));
    }
  }

  Var<T, OutFeatures, InFeatures> weight() const { return {detail::Trusted(), affine_.weight.values}; }

 private:
  In in_;
  Out out_;
  detail::Affine<T> affine_;
};

/// Lets `Linear(scope, 8, 4)` get as far as the message that explains it.
template <class S, detail::Scalar In, class Out, class... Rest>
Linear(const S&, In, Out, Rest...) -> Linear<InFeatures, OutFeatures>;

}  // namespace heed::nn
