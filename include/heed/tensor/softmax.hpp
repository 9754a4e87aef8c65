#pragma once

#include <heed/tensor/elementwise.hpp>
#include <heed/tensor/reduce.hpp>

namespace heed {
namespace detail {

/// Over the last dimension, or with `Log` its logarithm.
template <bool Log, class T>
Array<T> softmax_rows(const Array<T>& x) {
  const int last = x.layout.rank() - 1;
  const Index columns = x.layout[last].size;
  if constexpr (std::is_same_v<T, float>) {
    // A small tensor is sooner copied into rows than taken through the steps below.
    if (x.layout[last].stride == 1 || x.layout.elements() <= 1024) {
      const Array<T> rows = dense(x);
      auto y = Array<T>::uninitialised(x.sizes());
      launch(Softmax<T>{x.layout.elements(0, last), columns, rows.address(), y.address(), Log});
      return y;
    }
  }
  const Array<T> highest = spread(reduced(Max(), x, last), x.sizes());
  Array<T> y = mapped(function::ExpOfDifference(), x, highest);
  const Array<T> sum = reduced(Sum(), y, last);
  if constexpr (Log) {
    y = {};
    y = mapped(function::Subtract(), x, highest);
    update(function::Subtract(), y, spread(mapped(function::Log(), sum), x.sizes()));
  } else {
    update(function::Divide(), y, spread(sum, x.sizes()));
  }
  return y;
}

template <bool Log, class A, class X>
auto softmax_along(const X& x) {
  using T = typename X::value_type;
  static_assert(sizeof(Require<is_real<T>, elements_are_not_floating_point, T>) != 0);
  using Check = Without<X, Factors::allowed, A>;
  if constexpr (fails<Check> || !is_real<T>) {
    return refuse<X>(sizeof(Diagnostic<Check>));
  } else {
    const Dims order = with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
    return wrap_like<X>(permuted(softmax_rows<Log>(permuted(computed(raw(x)), order)), inverse(order)));
  }
}

}  // namespace detail

template <PlainAxis A, AnyTensor X>
auto softmax(const X& x) {
  return detail::softmax_along<false, A>(x);
}

/// The logarithm of `softmax`, accurate where that is too small to hold.
template <PlainAxis A, AnyTensor X>
auto log_softmax(const X& x) {
  return detail::softmax_along<true, A>(x);
}

// These explain a missing axis, a number in its place, or an operand that is not a tensor.
// clang-format off
template <AnyTensor X, class... Dim> auto softmax(const X&, Dim...) { return detail::refuse<X>(sizeof(detail::operation_needs_an_axis<X>)); }
template <AnyTensor X, class... Dim> auto log_softmax(const X&, Dim...) { return detail::refuse<X>(sizeof(detail::operation_needs_an_axis<X>)); }
template <int N, int..., AnyTensor X> auto softmax(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto log_softmax(const X&) { return detail::refuse_number<X, N>(); }
template <class... A, detail::MapsElements X> auto softmax(const X& x) { (void)sizeof(detail::operation_needs_a_tensor<A..., X>); return x; }
template <class... A, detail::MapsElements X> auto log_softmax(const X& x) { (void)sizeof(detail::operation_needs_a_tensor<A..., X>); return x; }
// clang-format on

}  // namespace heed
