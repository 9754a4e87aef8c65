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
  launch(Activate<T>{function, count, x.value.data(), y.data()});
  return record(y, {&x}, [&] {
    // ReLU's slope shows in its output, which the next layer keeps anyway.
    return
        [function, count, dx = x.sink(), at = Saved(function == Activation::relu ? y : x.value)](const Array<T>& dy) {
          bool accumulate = false;
          T* target = dx.open(accumulate).data();
          launch(Activate<T>{function, count, (*at).data(), target, dy.data(), accumulate ? target : nullptr});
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
