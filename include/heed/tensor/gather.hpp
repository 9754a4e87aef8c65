// Positions that differ from row to row: finding them, and reading at them.
#pragma once

#include <heed/backend/portable/reduce.hpp>
#include <heed/tensor/indexing.hpp>

namespace heed {
namespace detail {

/// The position of the first extreme along the last dimension. A NaN counts as one.
template <class T>
Array<Index> extreme_positions(const Array<T>& x, bool maximum) {
  const Array<T> rows = dense(x);
  auto result = Array<Index>::uninitialised(x.layout.without(x.layout.rank() - 1).sizes());
  launch(FindExtreme{maximum, rows.ref(), result.address(), find_extreme_on_host<T>});
  return result;
}

template <class A, class X>
auto find_extreme(const X& x, std::string_view operation, bool maximum) {
  using Check = Without<X, Factors::allowed, A>;
  if constexpr (fails<Check>) {
    return refuse<Tensor<Index>>(sizeof(Diagnostic<Check>));
  } else {
    if (x.template size<A>() == 0) throw_shape_error(operation, A::name, "has size 0, and so no extreme");
    const Dims order = with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
    return wrap<Check>(extreme_positions(permuted(value_of(raw(x)), order), maximum));
  }
}

struct Gathering : Indexing {
  Fault fault{};
  Shape out{};
};

constexpr Gathering plan_gather(const Shape& in, const Shape& along, const Shape& positions) {
  if (positions.refused()) return {{}, reported_already};
  const Selection found = select_axes(in, along, Factors::refused);
  if (found.fault) return {{}, found.fault};
  Gathering plan{{found.chosen[0], along.leaves[0].name}};
  const int axis = in.axis_of(plan.dim);
  plan.out.add_axes(in, 0, axis);
  for (int i = 0; i < positions.leaves.count; ++i) {
    const Leaf leaf = positions.leaves[i];
    if (leaf.anonymous() && !leaf.unit()) return {{}, broke<axis_needs_a_name>(leaf)};
    if (!leaf.unit() && found.out.find(leaf.name) < 0) plan.out.add_leaf(leaf);
    if (positions.ends.find(i + 1) >= 0) plan.out.end_axis();
  }
  const int added = plan.out.leaves.count - plan.dim;
  plan.out.add_axes(in, axis + 1, in.rank());
  for (int i = 0; i < plan.out.leaves.count; ++i) {
    const int shared = positions.find(plan.out.leaves[i].name);
    plan.source.push(i < plan.dim ? i : i < plan.dim + added ? -1 : i - added + 1);
    plan.positions.push(shared);
    if (const Fault fault = shared < 0 ? Fault() : unify(plan.out.leaves[i], positions.leaves[shared]))
      return {{}, fault};
  }
  plan.fault = plan.out.fault();
  return plan;
}

template <class X, class A, class Positions>
struct GatherCheck {
  static constexpr Gathering plan = plan_gather(X::shape_constant, shape_of<A>, Positions::shape_constant);
};

inline Sizes gathered_sizes(std::string_view operation, const Layout& x, const Layout& positions,
                            const Gathering& plan) {
  Sizes sizes;
  for (int i = 0; i < plan.source.count; ++i) {
    const int own = plan.source[i];
    const int shared = plan.positions[i];
    sizes.push(own >= 0 ? x[own].size : positions[shared].size);
    if (shared >= 0) expect_size(operation, plan.out.leaves[i].name, sizes[i], positions[shared].size);
  }
  return sizes;
}

template <class T>
Array<T> gathered(const Array<T>& x, const Array<Index>& positions, const Indexing& plan, const Sizes& sizes) {
  auto result = Array<T>::uninitialised(sizes);
  launch_lookup("gather", result, x, positions, plan, gather_on_host<T>);
  return result;
}

template <class Raw>
Raw gathered(const Raw& x, const Array<Index>& positions, const Gathering& plan) {
  return gathered(x, positions, plan, gathered_sizes("gather", value_of(x).layout, positions.layout, plan));
}

}  // namespace detail

/// Where along `A` the greatest element stands; the first, among equals.
template <PlainAxis A, AnyTensor X>
auto argmax(const X& x) {
  return detail::find_extreme<A>(x, "argmax", true);
}
template <PlainAxis A, AnyTensor X>
auto argmin(const X& x) {
  return detail::find_extreme<A>(x, "argmin", false);
}

/// Looks up positions along `A`. An axis that `positions` shares with the rest of `x` is walked in step, so each row
/// has positions of its own; its other axes take the place of `A`.
template <PlainAxis A, AnyTensor X, class Integer, class... Axes>
auto gather(const X& x, const Tensor<Integer, Axes...>& positions) {
  static_assert(sizeof(detail::Require<detail::counts<Integer>, detail::positions_are_not_integers, Integer>) != 0);
  using Check = detail::GatherCheck<X, A, Tensor<Integer, Axes...>>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    // The backward pass needs positions that nothing else can change.
    const auto own = detail::traced<X> ? detail::converted_copy<Index>(detail::raw(positions))
                                       : detail::converted<Index>(detail::raw(positions));
    return detail::wrap<Check>(gathered(detail::raw(x), own, Check::plan));
  }
}

// These explain a number in the place of an axis.
// clang-format off
template <int N, int..., AnyTensor X> auto argmax(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto argmin(const X&) { return detail::refuse_number<X, N>(); }
// clang-format on

}  // namespace heed
