// Activation functions, each one pass forward and one back.
#pragma once

#include <heed/backend/portable/rows.hpp>
#include <heed/nn/features.hpp>
#include <heed/nn/options.hpp>

namespace heed {
namespace detail {

/// Adds `slopes` times `dy` to a gradient. For ReLU, its output stands for the slopes.
template <class T>
void activation_backward(Activation function, const Array<T>& slopes, const Array<T>& dy, const Sink<T>& dx) {
  if (!dx) return;
  bool accumulate = false;
  T* target = dx.open(accumulate).address();
  launch(Activate<T>{function, dy.layout.elements(), slopes.address(), target, dy.address(),
                     accumulate ? target : nullptr});
}

/// ReLU without a gate keeps its output as `kept`, which the next layer keeps anyway. The others keep their input.
template <class T>
struct ActivationVjp {
  Activation function;
  Sink<T> dx, d_gate;
  Saved<T> kept, gate;

  void operator()(const Array<T>& dy) const {
    if (function == Activation::relu && !*gate) return activation_backward(function, *kept, dy, dx);
    const auto room = [&](bool needed) { return needed ? Array<T>::uninitialised(dy.sizes()) : Array<T>(); };
    const auto y = room(true), slopes = room(true), ungated = room(static_cast<bool>(*gate));
    launch(Activate<T>{function, y.layout.elements(), (*kept).address(), y.address(), nullptr, nullptr,
                       slopes.address(), (*gate).address(), ungated.address()});
    activation_backward(Activation::swish, slopes, dy, dx);
    activation_backward(Activation::swish, ungated, dy, d_gate);
  }
};

/// `gate` may be absent.
template <class T>
Traced<T> activated(Activation function, const Traced<T>& x, const Traced<T>& gate = {}) {
  const auto y = Array<T>::uninitialised(x.value.sizes());
  launch(Activate<T>{function, y.layout.elements(), x.value.address(), y.address(), nullptr, nullptr, nullptr,
                     gate.value.address()});
  return record(y, {&x, &gate}, [&] {
    return ActivationVjp<T>{function, x.sink(), gate.sink(), function == Activation::relu && !gate ? y : x.value,
                            gate.value};
  });
}

}  // namespace detail

namespace nn {

namespace definition {

/// What `activate` computes, in ordinary operations.
template <class T, class... Axes>
Var<T, Axes...> activate(Activation function, const Var<T, Axes...>& x) {
  using std::numbers::pi, std::numbers::sqrt2;
  if (function == Activation::relu) return relu(x);
  if (function == Activation::swish) return x * sigmoid(x);
  if (function == Activation::gelu) return x * (1 + erf(x / sqrt2)) / 2;
  return x * (1 + tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x))) / 2;
}

}  // namespace definition

/// Takes a Tensor or a Var, and returns a Var.
template <AnyTensor X>
auto activate(Activation function, const X& x) {
  using Traced = detail::Traced<typename X::value_type>;
  return detail::wrap_like<X>(activated(function, dense(detail::operand<Traced>(x))));
}

/// `activate(function, x) * gate` in one step, as in SwiGLU (Shazeer 2020).
template <AnyTensor X, AnyTensor Gate>
auto activate(Activation function, const X& x, const Gate& gate) {
  using namespace detail;
  const auto input = as_var(x);
  return wrap_like<X>(activated(function, dense(raw(input)), dense(shaped_like("activate", input, gate))));
}

}  // namespace nn
}  // namespace heed
