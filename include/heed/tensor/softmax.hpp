#pragma once

#include <heed/backend/portable_rows.hpp>
#include <heed/tensor/tensor.hpp>

namespace heed {
namespace detail {

/// Over the last dimension.
template <class T>
Array<T> softmax_rows(const Array<T>& input) {
  const Array<T> x = dense(input);
  const int last = x.layout.rank() - 1;
  auto y = Array<T>::uninitialised(x.sizes());
  launch(Softmax<T>{x.layout.elements(0, last), x.layout[last].size, x.data(), y.data()});
  return y;
}

}  // namespace detail

template <PlainAxis A, AnyTensor X>
auto softmax(const X& x) {
  static_assert(std::is_floating_point_v<typename X::value_type>,
                "heed: softmax needs floating-point elements; use cast<float> first");
  using Check = detail::Without<X, detail::Factors::allowed, A>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    const detail::Dims order = detail::with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
    return detail::wrap_like<X>(permuted(softmax_rows(permuted(detail::raw(x), order)), inverse(order)));
  }
}

}  // namespace heed
