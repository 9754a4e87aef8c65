// Reductions, by pattern and by axis.
#pragma once

#include <heed/backend/portable/reduce.hpp>
#include <heed/tensor/rearrange.hpp>

namespace heed {
namespace detail {

/// Reduces all but the first `kept` dimensions. The result is row-major.
template <class Reduction, class T>
[[gnu::noinline]] auto reduced(const Reduction&, const Array<T>& x, int kept) {
  Sizes sizes = x.sizes();
  sizes.count = kept;
  auto y = Array<decltype(finished<Reduction, T>())>::uninitialised(sizes);
  launch(Reduce{Reductions::of<Reduction>(), y.ref(), x.ref(), reduce_on_host<Reduction, T>});
  return y;
}

/// Reduces `x`, whose reduced dimensions come last; `name_of(dim)` names one.
template <class Reduction, class Raw, class NameOf>
auto checked_reduction(const Raw& x, int kept, const Operation& operation, const NameOf& name_of) {
  if constexpr (std::is_same_v<Reduction, Max> || std::is_same_v<Reduction, Min>) {
    const Layout& layout = value_of(x).layout;
    for (int dim = kept; dim < layout.rank(); ++dim) {
      if (layout[dim].size == 0) throw_shape_error(operation.describe(), name_of(dim), "has size 0, and so no extreme");
    }
  }
  return reduced(Reduction(), computed(x), kept);
}

template <class Reduction, class Raw>
[[gnu::noinline]] auto reduce_by_recipe(const Raw& x, const Shape& shape, const Recipe& recipe, const Sizes& given,
                                        const Operation& operation) {
  return checked_reduction<Reduction>(follow(x, shape, recipe, given, operation), recipe.out.leaves.count, operation,
                                      [&](int dim) { return recipe.parts[recipe.order[dim]].leaf.name; });
}

template <class Reduction, class... Some>
inline constexpr bool among = (std::is_same_v<Reduction, Some> || ...);
template <class Reduction>
inline constexpr bool built_in = Reductions::of<Reduction>() != no_opcode;

/// The result lacks the given axes, or all if none is given.
template <class X, class... Axes>
struct AxisReduction {
  static constexpr Selection plan = [] {
    Selection selection = select_axes(X::shape_constant, shape_of<Axes...>, Factors::allowed);
    if (sizeof...(Axes) == 0) selection = {selection.fault, {}, selection.rest, {}};
    return selection;
  }();
};

template <class Reduction, class Check, class X>
auto reduce_axes(const X& x, std::string_view name) {
  if constexpr (fails<Check>) {
    return refuse<X>(sizeof(Diagnostic<Check>));
  } else {
    Dims order = Check::plan.rest;
    for (const int dim : Check::plan.chosen) order.push(dim);
    return wrap<Check>(
        checked_reduction<Reduction>(permuted(raw(x), order), Check::plan.rest.count, {name},
                                     [&](int dim) { return X::shape_constant.leaves[order[dim]].name; }));
  }
}

}  // namespace detail

/// A rearrange that may drop axes, reducing over them.
template <Name Pattern, class Reduction, AnyTensor X, detail::SizeArgument... Sizes>
auto reduce(const X& x, Sizes... sizes) {
  using T = typename X::value_type;
  constexpr bool defined = detail::is_real<T> || !std::is_same_v<Reduction, Mean>;
  static_assert(sizeof(detail::Require<defined, detail::elements_are_not_floating_point, T>) != 0);
  constexpr bool differentiable = !detail::traced<X> || detail::built_in<Reduction>;
  static_assert(sizeof(detail::Require<differentiable, detail::reduction_has_no_gradient, Reduction>) != 0);
  using Check = detail::PatternCheck<detail::Verb::reduce, Pattern, X, Sizes...>;
  if constexpr (detail::fails<Check> || !differentiable) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check>(detail::reduce_by_recipe<Reduction>(
        detail::raw(x), X::shape_constant, Check::plan, detail::sizes_of(sizes...), {"reduce", Pattern.view()}));
  }
}

// Reductions over the given axes, or over all if none is given.
template <AnyAxis... Axes, AnyTensor X>
auto sum(const X& x) {
  return detail::reduce_axes<Sum, detail::AxisReduction<X, Axes...>>(x, "sum");
}
template <AnyAxis... Axes, AnyTensor X>
auto mean(const X& x) {
  static_assert(sizeof(detail::Require<detail::is_real<typename X::value_type>, detail::elements_are_not_floating_point,
                                       typename X::value_type>) != 0);
  return detail::reduce_axes<Mean, detail::AxisReduction<X, Axes...>>(x, "mean");
}
template <AnyAxis... Axes, AnyTensor X>
auto prod(const X& x) {
  return detail::reduce_axes<Prod, detail::AxisReduction<X, Axes...>>(x, "prod");
}
template <AnyAxis... Axes, AnyTensor X>
auto max(const X& x) {
  return detail::reduce_axes<Max, detail::AxisReduction<X, Axes...>>(x, "max");
}
template <AnyAxis... Axes, AnyTensor X>
auto min(const X& x) {
  return detail::reduce_axes<Min, detail::AxisReduction<X, Axes...>>(x, "min");
}
template <AnyAxis... Axes, AnyTensor X>
auto any(const X& x) {
  return detail::reduce_axes<Any, detail::AxisReduction<X, Axes...>>(x, "any");
}
template <AnyAxis... Axes, AnyTensor X>
auto all(const X& x) {
  return detail::reduce_axes<All, detail::AxisReduction<X, Axes...>>(x, "all");
}

// These explain a number in the place of an axis.
// clang-format off
template <int N, int..., AnyTensor X> auto sum(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto mean(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto prod(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto max(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto min(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto any(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto all(const X&) { return detail::refuse_number<X, N>(); }
// clang-format on

}  // namespace heed
