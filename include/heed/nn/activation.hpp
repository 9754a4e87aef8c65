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

/// `gate` may be absent.
template <class T>
Traced<T> activated(Activation function, const Traced<T>& x, const Traced<T>& gate = {}) {
  const auto room = [&](bool needed) { return needed ? Array<T>::uninitialised(x.value.sizes()) : Array<T>(); };
  const bool records = needs_gradient<T>(std::array{&x, &gate});
  // ReLU's slope shows in its output, which the next layer keeps anyway.
  const auto y = room(true), slopes = room(records && (gate || function != Activation::relu)),
             ungated = room(records && gate);
  launch(Activate<T>{function, y.layout.elements(), x.value.address(), y.address(), nullptr, nullptr, slopes.address(),
                     gate.value.address(), ungated.address()});
  return record(y, {&x, &gate}, [&] {
    return [kind = slopes ? Activation::swish : Activation::relu, dx = x.sink(), d_gate = gate.sink(),
            kept = Saved(slopes ? slopes : y), ungated](const Array<T>& dy) {
      activation_backward(kind, *kept, dy, dx);
      activation_backward(kind, ungated, dy, d_gate);
    };
  });
}

}  // namespace detail

namespace nn {

/// Takes a Tensor or a Var, and returns a Var.
template <AnyTensor X>
auto activate(Activation function, const X& x) {
  using Traced = detail::Traced<typename X::value_type>;
  return detail::wrap_like<X>(activated(function, dense(detail::operand<Traced>(x))));
}

/// `activate(function, x) * gate` in one step, as in SwiGLU (Shazeer 2020).
template <class T, class... Axes>
Var<T, Axes...> activate(Activation function, const Var<T, Axes...>& x, const Var<T, Axes...>& gate) {
  using namespace detail;
  for (int i = 0; i < raw(x).value.layout.rank(); ++i)
    expect_size("activate", shape_of<Axes...>.leaves[i].name, raw(x).value.layout[i].size,
                raw(gate).value.layout[i].size);
  return {Trusted(), activated(function, dense(raw(x)), dense(raw(gate)))};
}

}  // namespace nn
}  // namespace heed
