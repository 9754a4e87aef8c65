// Positions that differ from row to row: finding them, and reading at them.
#pragma once

#include <functional>

#include <heed/tensor/functions.hpp>
#include <heed/tensor/indexing.hpp>

namespace heed {
namespace detail {

/// The position of the first extreme along the last dimension. A NaN counts as one.
template <class Better, class T>
Array<Index> extreme_positions(const Array<T>& x) {
  const int last = x.layout.rank() - 1;
  const Dim along = x.layout[last];
  const Layout rows = x.layout.without(last);
  auto result = Array<Index>::uninitialised(rows.sizes());
  if constexpr (std::is_same_v<T, float>) {
    using Extreme = std::conditional_t<std::is_same_v<Better, std::greater<>>, function::Maximum, function::Minimum>;
    const Array<T> values = dense(x);
    in_ranges(rows.elements(), along.size, 1, [&](Index first, Index count) {
      launch(FindExtreme<Extreme>{count, along.size, values.data() + first * along.size, result.data() + first});
    });
  } else {
    Loop<2>({&rows, &result.layout}).outer(0, [&](const auto& at) {
      const T* row = x.base() + at[0];
      Index best = 0;
      for (Index i = 1; i < along.size && !std::isnan(row[best * along.stride]); ++i) {
        const T value = row[i * along.stride];
        if (Better()(value, row[best * along.stride]) || std::isnan(value)) best = i;
      }
      result.base()[at[1]] = best;
    });
  }
  return result;
}

template <class Better, class A, class X>
auto find_extreme(const X& x, std::string_view operation) {
  using Check = Without<X, Factors::allowed, A>;
  if constexpr (fails<Check>) {
    return refuse<Tensor<Index>>(sizeof(Diagnostic<Check>));
  } else {
    if (x.template size<A>() == 0) throw_shape_error(operation, A::name, "has size 0, and so no extreme");
    const Dims order = with_last(X::shape_constant.leaves.count, Check::plan.chosen[0]);
    return wrap<Check>(extreme_positions<Better>(permuted(value_of(raw(x)), order)));
  }
}

struct Gathering {
  Fault fault{};
  Shape out{};
  int dim = 0;                 ///< the leaf of the source that the positions count along
  std::string_view axis{};     ///< its name
  Dims source{}, positions{};  ///< the leaf of each for each leaf of `out`, or -1
};

constexpr Gathering plan_gather(const Shape& in, const Shape& along, const Shape& positions) {
  if (positions.refused()) return {reported_already};
  const Selection found = select_axes(in, along, Factors::refused);
  if (found.fault) return {found.fault};
  Gathering plan{.dim = found.chosen[0], .axis = along.leaves[0].name};
  const int axis = in.axis_of(plan.dim);
  plan.out.add_axes(in, 0, axis);
  for (int i = 0; i < positions.leaves.count; ++i) {
    const Leaf leaf = positions.leaves[i];
    if (leaf.anonymous() && !leaf.unit()) return {broke<axis_needs_a_name>(leaf)};
    if (!leaf.unit() && found.out.find(leaf.name) < 0) plan.out.add_leaf(leaf);
    if (positions.ends.find(i + 1) >= 0) plan.out.end_axis();
  }
  const int added = plan.out.leaves.count - plan.dim;
  plan.out.add_axes(in, axis + 1, in.rank());
  for (int i = 0; i < plan.out.leaves.count; ++i) {
    const int shared = positions.find(plan.out.leaves[i].name);
    plan.source.push(i < plan.dim ? i : i < plan.dim + added ? -1 : i - added + 1);
    plan.positions.push(shared);
    if (const Fault fault = shared < 0 ? Fault() : unify(plan.out.leaves[i], positions.leaves[shared])) return {fault};
  }
  plan.fault = plan.out.fault();
  return plan;
}

template <class X, class A, class Positions>
struct GatherCheck {
  static constexpr Gathering plan = plan_gather(X::shape_constant, shape_of<A>, Positions::shape_constant);
};

/// Calls `visit(picked, source)` with each element of `result` and the element of `x` that it is gathered from.
template <class T, class Visit>
void for_each_gathered(const Array<T>& result, const Array<T>& x, const Array<Index>& positions, const Gathering& plan,
                       const Visit& visit) {
  const Layout source = x.layout.broadcast(plan.source, result.sizes());
  const Layout slots = positions.layout.broadcast(plan.positions, result.sizes());
  const Dim along = x.layout[plan.dim];
  const Loop<3> loop({&result.layout, &source, &slots});
  loop.outer(1, [&](const auto& at) {
    const auto [size, steps] = loop.levels[0];
    T* picked = result.base() + at[0];
    T* from = x.base() + at[1];
    const Index* position = positions.base() + at[2];
    const Index length = along.size, stride = along.stride;
    const auto checked = [&](Index place) {
      if (static_cast<std::size_t>(place) >= static_cast<std::size_t>(length))
        throw_no_position("gather", plan.axis, length, place);
      return place;
    };
    if (steps == Loop<3>::Offsets{1, 0, 1} && stride == 1) {
      // Each row is read in an order that the processor cannot foresee, so the next is fetched meanwhile.
      for (Index i = 0; i < size; ++i) {
        if (i % 16 == 0) prefetch(from, length + i);
        visit(picked[i], from[checked(position[i])]);
      }
      return;
    }
    for (Index i = 0; i < size; ++i)
      visit(picked[i * steps[0]], from[i * steps[1] + checked(position[i * steps[2]]) * stride]);
  });
}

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
Array<T> gathered(const Array<T>& x, const Array<Index>& positions, const Gathering& plan) {
  auto result = Array<T>::uninitialised(gathered_sizes("gather", x.layout, positions.layout, plan));
  for_each_gathered(result, x, positions, plan, Pick());
  return result;
}

}  // namespace detail

/// Where along `A` the greatest element stands; the first, among equals.
template <PlainAxis A, AnyTensor X>
auto argmax(const X& x) {
  return detail::find_extreme<std::greater<>, A>(x, "argmax");
}
template <PlainAxis A, AnyTensor X>
auto argmin(const X& x) {
  return detail::find_extreme<std::less<>, A>(x, "argmin");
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
    // The backward pass needs a private copy. Otherwise positions are checked as they are read, if any is.
    const auto checked =
        detail::traced<X> || x.size() == 0
            ? detail::checked_positions(detail::raw(positions), "gather", A::name, x.template size<A>())
            : detail::converted<Index>(detail::raw(positions));
    return detail::wrap<Check>(gathered(detail::raw(x), checked, Check::plan));
  }
}

// These explain a number in the place of an axis.
// clang-format off
template <int N, int..., AnyTensor X> auto argmax(const X&) { return detail::refuse_number<X, N>(); }
template <int N, int..., AnyTensor X> auto argmin(const X&) { return detail::refuse_number<X, N>(); }
// clang-format on

}  // namespace heed
