// Linear maps, and low-rank adapters on them.
#pragma once

#include <heed/nn/affine.hpp>
#include <heed/nn/options.hpp>

namespace heed {
namespace nn {

/// The axes of a weight matrix have names of their own, so that a layer may map an axis to itself.
using OutFeatures = Axis<"out_features">;
using InFeatures = Axis<"in_features">;
using LoraRank = Axis<"lora_rank">;

}  // namespace nn

namespace detail {

/// The untyped half of Linear.
template <class T>
class LinearMap {
 public:
  LinearMap(const nn::Scope<T>& scope, Index in, Index out, nn::Bias bias)
      : base_{scope.weight("weight", Use::product, nn::init::xavier_uniform(), nn::OutFeatures(out),
                           nn::InFeatures(in))} {
    if (bias == nn::Bias::learned) base_.bias = raw(scope.parameter("bias", nn::OutFeatures(out)));
    if (const auto adapter = scope.adapter({})) adapt(adapter->first, adapter->second);
  }

  /// Freezes the map. B starts at zero, so the result starts as it was.
  void adapt(const nn::Scope<T>& scope, const nn::LoraOptions& options) {
    if (options.rank < 1 || scale_ != 0 || !(options.alpha > 0))
      throw UsageError("LoRA needs a rank and an alpha above 0, and a layer that has no adapter yet");
    base_.weight.values = {base_.weight.values.value};
    base_.bias = {base_.bias.value};
    const nn::LoraRank rank(options.rank);
    const double bound = 1 / std::sqrt(static_cast<double>(base_.inputs()));
    a_ = {scope.weight("lora_a", Use::other, nn::init::uniform(-bound, bound), rank, nn::InFeatures(base_.inputs()))};
    b_ = {scope.weight("lora_b", Use::other, nn::init::constant(0), nn::OutFeatures(base_.outputs()), rank)};
    scale_ = options.scale();
    scope.untyped({}).note_frozen(base_.inputs() * base_.outputs());
  }

  Traced<T> operator()(const Traced<T>& x, const Sizes& result_sizes) const {
    if (scale_ == 0) return base_(x, result_sizes);
    using Row = Axis<"row">;
    const Sizes sizes = sizes_of(Row(x.value.layout.elements() / base_.inputs()), nn::LoraRank(a_.outputs()));
    const Var<T, Row, nn::LoraRank> narrow(Trusted(), a_(x, sizes));
    return b_.added_to(base_(x, result_sizes), raw(narrow * scale_));
  }

  Var<T, nn::OutFeatures, nn::InFeatures> weight() const {
    Var<T, nn::OutFeatures, nn::InFeatures> own(Trusted(), base_.weight.values);
    if (scale_ == 0) return own;
    return own + scale_ * einsum<"out_features lora_rank, lora_rank in_features -> out_features in_features">(
                              Var<T, nn::OutFeatures, nn::LoraRank>(Trusted(), b_.weight.values),
                              Var<T, nn::LoraRank, nn::InFeatures>(Trusted(), a_.weight.values));
  }

 private:
  Affine<T> base_, a_{}, b_{};
  T scale_ = 0;
};

}  // namespace detail

namespace nn {

/// Maps the last axis, `In`, to `Out`; either may be merged. Its parameters are `weight`, which is `[out, in]` and
/// starts Xavier-uniform, and `bias`, which starts at zero.
template <AnyAxis In, AnyAxis Out, class T = float>
class Linear {
 public:
  Linear(const Scope<T>& scope, In in, Out out, Bias bias = Bias::learned)
      : in_(in), out_(out), map_(scope, in.size(), out.size(), bias) {}

  /// Takes a Tensor or a Var, and returns a Var.
  template <AnyTensor X>
  auto operator()(const X& x) const {
    using Check = detail::Features<X, In, Out>;
    if constexpr (detail::fails<Check>) {
      return detail::refuse<Var<T>>(sizeof(detail::Diagnostic<Check>));
    } else {
      const auto rows = detail::feature_rows<T>("Linear", x, in_);
      return detail::wrap<Check>(map_(rows, detail::with_features<In>(rows.value.layout, out_)));
    }
  }

  /// With any adapter merged into it.
  Var<T, OutFeatures, InFeatures> weight() const { return map_.weight(); }

 protected:
  In in_;
  Out out_;
  detail::LinearMap<T> map_;
};

/// Lets `Linear(scope, 8, 4)` get as far as the message that explains it.
template <class S, detail::Scalar In, class Out, class... Rest>
Linear(const S&, In, Out, Rest...) -> Linear<InFeatures, OutFeatures>;

/// A frozen Linear with a low-rank adapter (Hu et al. 2021): `base(x) + alpha / rank × B A x`. Its parameters are
/// `lora_a` and `lora_b`. `Scope::with_lora` adapts every Linear of a model.
template <AnyAxis In, AnyAxis Out, class T = float>
class Lora : public Linear<In, Out, T> {
 public:
  Lora(const std::type_identity_t<Scope<T>>& scope, const Linear<In, Out, T>& base, const LoraOptions& options = {})
      : Linear<In, Out, T>(base) {
    this->map_.adapt(scope, options);
  }
};

}  // namespace nn
}  // namespace heed
