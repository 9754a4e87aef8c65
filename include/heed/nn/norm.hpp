// Layer norm and RMS norm.
#pragma once

#include <heed/backend/portable/rows.hpp>
#include <heed/nn/features.hpp>
#include <heed/nn/options.hpp>
#include <heed/nn/parameters.hpp>

namespace heed {
namespace detail {

template <class T>
struct NormVjp {
  Index rows, columns;
  T epsilon;
  bool centred;
  Array<T> moments;
  Sink<T> dx, d_gain, d_bias;
  Saved<T> input, gains;

  void operator()(const Array<T>& dy) const {
    bool accumulate = false;
    const Array<T> to_x = dx ? dx.open(accumulate) : Array<T>::uninitialised(dy.sizes());
    const Array<T> to_gain = gradient_or_spare(d_gain, (*gains).sizes());
    const Array<T> to_bias = centred ? gradient_or_spare(d_bias, (*gains).sizes()) : Array<T>();
    launch(NormBackward<T>{rows, columns, (*input).address(), (*gains).address(), moments.address(), dy.address(),
                           to_x.address(), to_gain.address(), to_bias.address(), accumulate});
  }
};

template <class T>
Traced<T> normalised(const Traced<T>& x, const Traced<T>& gain, const Traced<T>& bias, T epsilon) {
  const Index columns = gain.value.layout.elements();
  const Index rows = x.value.layout.elements() / std::max<Index>(columns, 1);
  auto y = Array<T>::uninitialised(x.value.sizes());
  const auto moments = Array<T>::uninitialised(sizes_of(Axis<"moment">(2 * rows)));
  launch(Norm<T>{rows, columns, x.value.address(), gain.value.address(), bias.value.address(), epsilon, y.address(),
                 moments.address()});
  return record(std::move(y), {&x, &gain, &bias}, [&] {
    return NormVjp<T>{rows,        columns, epsilon,   static_cast<bool>(bias), moments, x.sink(), gain.sink(),
                      bias.sink(), x.value, gain.value};
  });
}

}  // namespace detail

namespace nn {

/// What `LayerNorm` computes, in ordinary operations.
namespace definition {

template <AnyAxis Features>
auto rms_norm(const AnyTensor auto& x, const AnyTensor auto& gain, double epsilon) {
  return x / sqrt(mean<Features>(x * x) + epsilon) * gain;
}

template <AnyAxis Features>
auto layer_norm(const AnyTensor auto& x, const AnyTensor auto& gain, const AnyTensor auto& bias, double epsilon) {
  return rms_norm<Features>(x - mean<Features>(x), gain, epsilon) + bias;
}

}  // namespace definition

/// Normalises along the last axis, in one fused step. Its parameters are `weight`, the gain, and for layer norm `bias`.
template <AnyAxis Features, class T = float>
class LayerNorm {
 public:
  LayerNorm(const Scope<T>& scope, Features features, NormKind kind = NormKind::layer, T epsilon = T(1e-5))
      : features_(features),
        epsilon_(epsilon),
        gain_(scope.weight("weight", detail::Use::gain, init::constant(1), features).values) {
    if (kind == NormKind::layer) bias_ = detail::raw(scope.parameter("bias", features));
    if (kind == NormKind::layer_without_bias) bias_ = {detail::raw(Tensor<T, Features>(features))};
  }

  template <AnyTensor X>
  auto operator()(const X& x) const {
    using Check = detail::Features<X, Features, Features>;
    if constexpr (detail::fails<Check>) {
      return detail::refuse<Var<T>>(sizeof(detail::Diagnostic<Check>));
    } else {
      return detail::wrap<Check>(
          normalised(detail::feature_rows<T>("LayerNorm", x, features_), gain_, bias_, epsilon_));
    }
  }

 private:
  Features features_;
  T epsilon_;
  detail::Traced<T> gain_, bias_;
};

}  // namespace nn
}  // namespace heed
