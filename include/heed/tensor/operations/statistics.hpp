// Running sums, and the reductions that take more than one pass.
#pragma once

#include <heed/tensor/softmax.hpp>

namespace heed {
namespace detail {

/// Running sums along a dimension, from its start or from its end.
template <class T>
auto accumulated(const Array<T>& x, int dim, bool backwards = false) {
  const Array<T> from = dense(x);
  auto result = Array<decltype(finished<Sum, T>())>::uninitialised(x.sizes());
  launch(CumulativeSum{result.ref(), from.ref(), dim, backwards, cumulative_sum_on_host<T>});
  return result;
}

/// `reduce(x, kept)` gets the axes to reduce after the `kept` others.
template <class Check, class X, class Reduce>
auto reduce_floats(const X& x, const Reduce& reduce) {
  using T = typename X::value_type;
  static_assert(sizeof(Require<is_real<T>, elements_are_not_floating_point, T>) != 0);
  if constexpr (fails<Check> || !is_real<T>) {
    return refuse<X>(sizeof(Diagnostic<Check>));
  } else {
    Dims order = Check::plan.rest;
    for (const int dim : Check::plan.chosen) order.push(dim);
    return wrap<Check>(reduce(permuted(computed(raw(x)), order), Check::plan.rest.count));
  }
}

}  // namespace detail

/// The sum of each element and those before it along `A`. As in `sum`, integers and bool give 64 bits.
template <PlainAxis A, AnyTensor X>
auto cumsum(const X& x) {
  using Check = detail::Without<X, detail::Factors::allowed, A>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap_like<X>(accumulated(computed(detail::raw(x)), Check::plan.chosen[0]));
  }
}

/// Over the given axes, or over all. The squared deviations are divided by their number less `correction`, which is 1
/// for the variance of a sample.
template <AnyAxis... Axes, AnyTensor X>
auto variance(const X& x, Index correction = 0) {
  return detail::reduce_floats<detail::AxisReduction<X, Axes...>>(x, [=]<class Raw>(const Raw& rows, int kept) {
    using namespace detail;
    const Layout& layout = value_of(rows).layout;
    const Raw centred = mapped(function::Subtract(), rows, spread(reduced(Mean(), rows, kept), layout.sizes()));
    const Raw squares = reduced(Sum(), mapped(function::Multiply(), centred, centred), kept);
    const Raw count = operand<Raw>(std::max<Index>(layout.elements(kept, layout.rank()) - correction, 0));
    return mapped(function::Divide(), squares, spread(count, value_of(squares).sizes()));
  });
}

/// `x` over its Euclidean length along the given axes, or over all. A length below `epsilon` counts as that.
template <AnyAxis... Axes, detail::Elementwise X>
auto normalize(const X& x, double epsilon = 1e-12) {
  return x / sqrt(maximum(sum<Axes...>(x * x), epsilon * epsilon));
}

/// `log(sum(exp(x)))` over the given axes, or over all, without overflow.
template <AnyAxis... Axes, AnyTensor X>
auto log_sum_exp(const X& x) {
  return detail::reduce_floats<detail::AxisReduction<X, Axes...>>(x, []<class Raw>(const Raw& rows, int kept) {
    using namespace detail;
    // The shift cancels out, so it needs no gradient.
    const auto highest = reduced(Max(), value_of(rows), kept);
    const Raw shift{
        chosen(mapped(function::IsFinite(), highest), highest, everywhere<typename Raw::Element>(0, highest.sizes()))};
    const Raw weights =
        mapped(function::Exp(), mapped(function::Subtract(), rows, spread(shift, value_of(rows).sizes())));
    return mapped(function::Add(), mapped(function::Log(), reduced(Sum(), weights, kept)), shift);
  });
}

}  // namespace heed
