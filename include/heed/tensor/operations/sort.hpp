// Ordering the elements along an axis.
#pragma once

#include <heed/tensor/gather.hpp>

namespace heed {

/// NaN counts as the greatest value, and equal elements keep their order.
enum class SortOrder { ascending, descending };

/// Elements, and where along their axis they stood.
template <class Values, class Positions>
struct Sorted {
  Values values;
  Positions positions;
};

namespace detail {

/// The positions of the first `count` elements of each row along the last dimension, in order.
template <class T>
Array<Index> sorted_positions(const Array<T>& x, Index count, SortOrder order) {
  Sizes sizes = x.sizes();
  sizes[sizes.count - 1] = count;
  auto result = Array<Index>::uninitialised(sizes);
  launch(Sort{result.ref(), x.ref(), order == SortOrder::descending, sort_on_host<T>});
  return result;
}

/// The first `count` elements along `dim` in order, and their positions, with the axes of `Check`.
template <class Check, class Raw>
auto first_sorted(const Raw& x, Index count, SortOrder order) {
  // The positions have every dimension of the source.
  static constexpr Gathering plan = [] {
    Gathering in_step{{Check::plan.chosen[0]}, {}, Check::plan.out};
    for (int i = 0; i < in_step.out.leaves.count; ++i) {
      in_step.source.push(i == in_step.dim ? -1 : i);
      in_step.positions.push(i);
    }
    return in_step;
  }();
  const Dims rows = with_last(plan.source.count, plan.dim);
  const auto positions = permuted(sorted_positions(permuted(value_of(x), rows), count, order), inverse(rows));
  using Values = decltype(wrap<Check>(x));
  return Sorted<Values, decltype(wrap<Check>(positions))>{wrap<Check>(gathered(x, positions, plan)),
                                                          wrap<Check>(positions)};
}

/// The axes of `X`, of which `A` becomes dynamic if it may be `Cut`.
template <class X, class A, bool Cut>
struct SortCheck {
  static constexpr Selection plan = [] {
    Selection selection = Replaced<X, A, Dynamic<A>>::plan;
    if (!Cut) selection.out = X::shape_constant;
    return selection;
  }();
};

}  // namespace detail

/// The positions along `A` that would sort each row.
template <PlainAxis A, AnyTensor X>
auto argsort(const X& x, SortOrder order = SortOrder::ascending) {
  using Check = detail::SortCheck<X, A, false>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<Tensor<Index>>(sizeof(detail::Diagnostic<Check>));
  } else {
    const detail::Dims rows = detail::with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
    return detail::wrap<Check>(permuted(
        sorted_positions(permuted(value_of(detail::raw(x)), rows), x.template size<A>(), order), inverse(rows)));
  }
}

/// A copy with each row along `A` in order.
template <PlainAxis A, AnyTensor X>
auto sort(const X& x, SortOrder order = SortOrder::ascending) {
  using Check = detail::SortCheck<X, A, false>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::first_sorted<Check>(detail::raw(x), x.template size<A>(), order).values;
  }
}

/// The `k` greatest elements of each row along `A`, best first, and their positions; if ascending, the least.
template <PlainAxis A, AnyTensor X>
auto top_k(const X& x, detail::Position<A> k, SortOrder order = SortOrder::descending) {
  using Check = detail::SortCheck<X, A, true>;
  if constexpr (detail::fails<Check>) {
    const auto values = detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
    const auto positions = detail::refuse<Tensor<Index>>(0);
    return Sorted<decltype(values), decltype(positions)>{values, positions};
  } else {
    detail::expect_range("top_k", A::name, x.template size<A>(), 0, k.value);
    return detail::first_sorted<Check>(detail::raw(x), k.value, order);
  }
}

}  // namespace heed
