// Activation functions, each one pass forward and one back.
#pragma once

#include <heed/autograd.hpp>
#include <heed/backend/portable_rows.hpp>
#include <heed/nn/options.hpp>

namespace heed {
namespace detail {

template <class T>
Traced<T> activated(Activation function, const Traced<T>& x) {
  const Index count = x.value.layout.elements();
  const auto y = Array<T>::uninitialised(x.value.sizes());
  // ReLU's slope shows in its output, which the next layer keeps anyway.
  const bool keeps_slopes = function != Activation::relu && needs_gradient<T>(std::array{&x});
  const auto slopes = keeps_slopes ? Array<T>::uninitialised(x.value.sizes()) : y;
  launch(
      Activate<T>{function, count, x.value.data(), y.data(), nullptr, nullptr, keeps_slopes ? slopes.data() : nullptr});
  return record(y, {&x}, [&] {
    return [function, count, dx = x.sink(), kept = Saved(slopes)](const Array<T>& dy) {
      bool accumulate = false;
      T* target = dx.open(accumulate).data();
      launch(Activate<T>{function, count, (*kept).data(), target, dy.data(), accumulate ? target : nullptr});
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

}  // namespace nn
}  // namespace heed
