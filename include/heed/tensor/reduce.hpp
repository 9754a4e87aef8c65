// Reductions, by pattern and by axis.
#pragma once

#include <limits>

#include <heed/tensor/functions.hpp>
#include <heed/tensor/rearrange.hpp>

namespace heed {

// A reduction has an `identity<T>()`, whose type is that of the running total, and a call that folds an element into
// the total, in no particular order. It may have a `finish<T>(total, count)`.

struct Sum {
  template <class T>
  static constexpr auto identity() {
    return std::conditional_t<std::is_floating_point_v<T>, std::common_type_t<T, double>, std::int64_t>{0};
  }
  template <class Total, class T>
  Total operator()(Total total, T x) const {
    return total + x;
  }
  /// Sums are taken in double or in 64 bits; integers and bool stay in 64 bits.
  template <class T, class Total>
  static auto finish(Total total, Index) {
    return static_cast<std::conditional_t<std::is_floating_point_v<T>, T, Total>>(total);
  }
};

struct Mean : Sum {
  template <class T, class Total>
  static T finish(Total total, Index count) {
    return static_cast<T>(total / static_cast<Total>(count));
  }
};

struct Prod : Sum {
  template <class T>
  static constexpr auto identity() {
    return Sum::identity<T>() + 1;
  }
  template <class Total, class T>
  Total operator()(Total total, T x) const {
    return total * x;
  }
};

struct Max {
  template <class T>
  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    return Limits::has_infinity ? static_cast<T>(-1 * Limits::infinity()) : Limits::lowest();
  }
  /// A NaN wins.
  template <class T>
  T operator()(T total, T x) const {
    return x > total || x != x ? x : total;  // NOLINT(misc-redundant-expression)
  }
};

struct Min {
  template <class T>
  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }
  template <class T>
  T operator()(T total, T x) const {
    return x < total || x != x ? x : total;  // NOLINT(misc-redundant-expression)
  }
};

struct Any {
  template <class T>
  static constexpr bool identity() {
    return false;
  }
  bool operator()(bool total, bool x) const { return total || x; }
};

struct All {
  template <class T>
  static constexpr bool identity() {
    return true;
  }
  bool operator()(bool total, bool x) const { return total && x; }
};

namespace detail {

/// The function that a reduction folds with, if it is one of heed's.
function::Add fold_of(std::type_identity<Sum>);
function::Add fold_of(std::type_identity<Mean>);
function::Multiply fold_of(std::type_identity<Prod>);
function::Maximum fold_of(std::type_identity<Max>);
function::Minimum fold_of(std::type_identity<Min>);
std::false_type fold_of(...);

/// Folds the elements of `x`, the first of the loop's two layouts, into `totals`.
template <class Reduction, class T, class Total>
void fold_into(const Reduction& reduction, const Loop<2>& loop, const T* x, Total* totals) {
  const Index size = loop.levels[0].size, step = loop.levels[0].strides[0], total_step = loop.levels[0].strides[1];
  using Job = Fold<decltype(fold_of(std::type_identity<Reduction>())), Total>;
  if constexpr (std::is_same_v<T, float> && has_kernel<Job>) {
    if (step == 1 && (total_step == 0 || total_step == 1)) {
      const auto fold = [&](const Loop<2>& share) {
        const Loop<2>::Level rows = share.levels.count > 1 ? share.levels[1] : Loop<2>::Level();
        share.outer(2, [&](const auto& at) {
          launch(Job{rows.size, share.levels[0].size, x + at[0], rows.strides[0], totals + at[1], rows.strides[1],
                     total_step == 1});
        });
      };
      // No two threads may have the same total.
      return loop.levels[loop.levels.count - 1].strides[1] != 0 ? loop.in_shares(fold) : fold(loop);
    }
  }
  loop.outer(1, [&](const auto& at) {
    const T* from = x + at[0];
    Total* to = totals + at[1];
    if (total_step == 0) {
      Total total = *to;
      for (Index i = 0; i < size; ++i) total = reduction(total, from[i * step]);
      *to = total;
    } else {
      for (Index i = 0; i < size; ++i) to[i * total_step] = reduction(to[i * total_step], from[i * step]);
    }
  });
}

/// Reduces all but the first `kept` dimensions. The result is row-major.
template <class Reduction, class T>
auto reduced(const Reduction& reduction, const Array<T>& x, int kept) {
  using Total = decltype(Reduction::template identity<T>());
  Layout target = x.layout;
  target.count = kept;
  auto totals = Array<Total>::laid_out_as(dense_like(target));
  std::fill_n(totals.base(), totals.layout.elements(), Reduction::template identity<T>());
  target = spread(totals, x.sizes()).layout;
  fold_into(reduction, Loop<2>({&x.layout, &target}), x.base(), totals.base());

  if constexpr (requires(Total total) { Reduction::template finish<T>(total, Index()); }) {
    const Index count = x.layout.elements(kept, x.layout.rank());
    return map_elements([count](Total total) { return Reduction::template finish<T>(total, count); }, totals);
  } else {
    return totals.layout.row_major() ? totals : map_elements([](Total total) { return total; }, totals);
  }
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
  return reduced(Reduction(), x, kept);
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
inline constexpr bool built_in = among<Reduction, Sum, Mean, Prod, Max, Min, Any, All>;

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
  constexpr bool defined = std::is_floating_point_v<T> || !std::is_same_v<Reduction, Mean>;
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
  static_assert(sizeof(detail::Require<std::is_floating_point_v<typename X::value_type>,
                                       detail::elements_are_not_floating_point, typename X::value_type>) != 0);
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
