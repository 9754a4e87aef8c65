#pragma once

#include <heed/backend/portable_rows.hpp>
#include <heed/tensor/elementwise.hpp>
#include <heed/tensor/reduce.hpp>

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

/// Over the last dimension. The shift that keeps `exp` in range cancels out, so it needs no gradient.
template <class Raw>
Raw log_softmax_rows(const Raw& x) {
  const Sizes sizes = value_of(x).sizes();
  Dims rows = with_last(sizes.count, sizes.count - 1);
  rows[sizes.count - 1] = -1;
  const Raw highest = as_raw(std::type_identity<Raw>(), reduced(Max(), value_of(x), sizes.count - 1));
  const Raw shifted = mapped(function::Subtract(), x, stretched(highest, rows, sizes));
  const Raw total = reduced(Sum(), mapped(function::Exp(), shifted), sizes.count - 1);
  return mapped(function::Subtract(), shifted, stretched(mapped(function::Log(), total), rows, sizes));
}

}  // namespace detail

template <PlainAxis A, AnyTensor X>
auto softmax(const X& x) {
  static_assert(sizeof(detail::Require<std::is_floating_point_v<typename X::value_type>,
                                       detail::elements_are_not_floating_point, typename X::value_type>) != 0);
  using Check = detail::Without<X, detail::Factors::allowed, A>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    const detail::Dims order = detail::with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
    return detail::wrap_like<X>(permuted(softmax_rows(permuted(detail::raw(x), order)), inverse(order)));
  }
}

/// The logarithm of `softmax`, accurate where that is too small to hold.
template <PlainAxis A, AnyTensor X>
auto log_softmax(const X& x) {
  constexpr bool floating = std::is_floating_point_v<typename X::value_type>;
  static_assert(sizeof(detail::Require<floating, detail::elements_are_not_floating_point, typename X::value_type>) !=
                0);
  using Check = detail::Without<X, detail::Factors::allowed, A>;
  if constexpr (detail::fails<Check> || !floating) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    const detail::Dims order = detail::with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
    return detail::wrap_like<X>(permuted(log_softmax_rows(permuted(detail::raw(x), order)), inverse(order)));
  }
}

}  // namespace heed
