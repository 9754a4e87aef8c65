// Writing at positions that differ from row to row.
#pragma once

#include <heed/tensor/gather.hpp>
#include <heed/tensor/operands.hpp>

namespace heed {
namespace detail {

/// `values` has the sizes that a gather would give.
template <class T>
Array<T> scattered(const Array<T>& x, const Array<Index>& positions, const Array<T>& values, const Indexing& plan) {
  Array<T> result = copied(x);
  scatter_into(result, positions, values, plan);
  return result;
}

/// Lines up `Values` with the result of a gather.
template <class Gather, class Values>
struct ScatterCheck {
  static constexpr Alignment<2> plan = [] {
    if (Gather::plan.fault) return Alignment<2>{Gather::plan.fault};
    return plan_broadcast<2>({&Gather::plan.out, &Values::shape_constant}, 1);
  }();
};

template <class X, class A>
struct Appended {
  static constexpr Plan plan = [] {
    Shape out = X::shape_constant;
    out.add_axes(shape_of<A>, 0, 1);
    return Plan{out.refused() ? reported_already : out.fault(), out};
  }();
};

}  // namespace detail

/// A copy of `x` with `values` added to the elements that `gather<A>(x, positions)` reads, as often as it reads them.
/// `values` is a number, or is broadcast by name to the axes of that gather.
template <PlainAxis A, AnyTensor X, class Integer, class... Axes, detail::Operand Values>
auto scatter_add(const X& x, const Tensor<Integer, Axes...>& positions, const Values& values) {
  using namespace detail;
  static_assert(sizeof(Require<counts<Integer>, positions_are_not_integers, Integer>) != 0);
  using Raw = typename CommonRaw<Computed<CommonElement<X, Values>>, X, Values>::type;
  static_assert(sizeof(Require<KeepsVars<Raw, X, Values>, var_keeps_its_element_type, X, Values>) != 0);
  using Gather = GatherCheck<X, A, Tensor<Integer, Axes...>>;
  using Check = ScatterCheck<Gather, Shaped<Values>>;
  if constexpr (fails<Check> || !KeepsVars<Raw, X, Values>) {
    return refuse<Placeholder<Raw>>(sizeof(Diagnostic<Check>));
  } else {
    const auto own = converted_copy<Index>(raw(positions));
    const Layout picked = row_major(gathered_sizes("scatter_add", value_of(raw(x)).layout, own.layout, Gather::plan));
    const Raw addends = operand<Raw>(values);
    common_sizes<2>("scatter_add", Check::plan, {&picked, &value_of(addends).layout});
    Dims dims;  // unit axes stay, unlike in arithmetic
    for (int i = 0; i < picked.rank(); ++i) {
      const int aligned = Check::plan.dims[0].find(i);
      dims.push(aligned < 0 ? -1 : Check::plan.dims[1][aligned]);
    }
    return wrap_like<X>(scattered(operand<Raw>(x), own, stretched(addends, dims, picked.sizes()), Gather::plan));
  }
}

/// The axes of `positions` and then `classes`, along which there is a 1 at the position and 0 elsewhere.
template <class T = float, class Integer, class... Axes, PlainAxis Classes>
auto one_hot(const Tensor<Integer, Axes...>& positions, Classes classes) {
  static_assert(sizeof(detail::Require<detail::counts<Integer>, detail::positions_are_not_integers, Integer>) != 0);
  using Check = detail::Appended<Tensor<Integer, Axes...>, Classes>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<Tensor<T>>(sizeof(detail::Diagnostic<Check>));
  } else {
    const auto places = detail::converted<Index>(detail::raw(positions));
    detail::Sizes sizes = places.sizes();
    detail::Indexing in_step{sizes.count, Classes::name};
    for (int i = 0; i < sizes.count; ++i) in_step.source.push(i);
    in_step.positions = in_step.source;
    sizes.push(classes.size());
    auto result = detail::Array<T>::full(sizes, T());
    scatter_into(result, places, detail::everywhere(T{1}, places.sizes()), in_step, "one_hot");
    return detail::wrap<Check>(std::move(result));
  }
}

}  // namespace heed
