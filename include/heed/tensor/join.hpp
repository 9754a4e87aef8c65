// Putting tensors together along an axis, and cutting them apart again.
#pragma once

#include <ranges>
#include <vector>

#include <heed/tensor/indexing.hpp>
#include <heed/tensor/operands.hpp>

namespace heed {
namespace detail {

/// A new row-major array that `parts` fill between them. Each goes to its place, a layout over the result.
template <class T>
Array<T> assembled(const Sizes& sizes, const std::vector<Array<T>>& parts, const std::vector<Layout>& regions) {
  auto whole = Array<T>::uninitialised(sizes);
  for (std::size_t i = 0; i < parts.size(); ++i) copy_into({whole.storage, regions[i]}, parts[i]);
  return whole;
}

enum class Join { concatenate, stack };

template <std::size_t N>
struct Joining {
  Fault fault{};
  Shape out{};
  int dim = 0;                 ///< the leaf of `out` along which the operands follow each other
  std::array<Dims, N> dims{};  ///< for each operand, its leaf for each leaf of `out`; -1 for a stacked axis
};

/// Finds each leaf of `lead` in `other`, which must have the same ones in some order.
constexpr Fault pair_leaves(const Shape& lead, const Shape& other, Dims& dims) {
  const bool in_order = std::equal(lead.leaves.begin(), lead.leaves.end(), other.leaves.begin(), other.leaves.end(),
                                   [](Leaf a, Leaf b) { return a.name == b.name; });
  for (int i = 0; i < lead.leaves.count; ++i) dims.push(in_order ? i : other.find(lead.leaves[i].name));
  for (const Shape* shape : {&lead, &other}) {
    for (const Leaf& leaf : shape->leaves) {
      if (in_order || (lead.find(leaf.name) >= 0 && other.find(leaf.name) >= 0)) continue;
      return leaf.anonymous() ? broke<axis_needs_a_name>(leaf) : broke<joined_tensors_have_different_axes>(leaf);
    }
  }
  return {};
}

/// With `counted`, there are just these operands; without, any number of them.
template <std::size_t N>
constexpr Joining<N> plan_join(Join join, const Shape& along, const std::array<const Shape*, N>& shapes, bool counted) {
  for (const Shape* shape : shapes) {
    if (shape->refused()) return {reported_already};
  }
  const Shape& lead = *shapes[0];
  const int added = join == Join::stack;
  Joining<N> plan;
  if (join == Join::stack) {
    plan.out = along;
  } else {
    const Selection found = select_axes(lead, along, Factors::refused);
    if (found.fault) return {found.fault};
    plan.dim = found.chosen[0];
  }
  plan.out.add_axes(lead, 0, lead.rank());
  if (const Fault fault = plan.out.fault()) return {fault};

  Index total = counted ? 0 : dynamic;
  for (std::size_t operand = 0; operand < N; ++operand) {
    Dims& dims = plan.dims[operand];
    if (join == Join::stack) dims.push(-1);
    if (const Fault fault = pair_leaves(lead, *shapes[operand], dims)) return {fault};
    for (int i = added; i < dims.count; ++i) {
      if (i == plan.dim) continue;
      if (const Fault fault = unify(plan.out.leaves[i], shapes[operand]->leaves[dims[i]])) return {fault};
    }
    const Index size = join == Join::stack ? 1 : shapes[operand]->leaves[dims[plan.dim]].size;
    total = total == dynamic || size == dynamic ? dynamic : total + size;
  }
  Leaf& joined = plan.out.leaves[plan.dim];
  if (join == Join::concatenate) joined.size = dynamic;
  plan.fault = unify(joined, {joined.name, total});
  return plan;
}

template <Join How, class A, bool Counted, class... X>
struct JoinCheck {
  using Raw = typename CommonRaw<CommonElement<X...>, X...>::type;
  static constexpr auto plan = plan_join<sizeof...(X)>(How, shape_of<A>, {&X::shape_constant...}, Counted);
};

/// `parts` have the dimensions of `shape`, and are laid end to end along `dim`.
template <class Raw>
Raw end_to_end(const std::vector<Raw>& parts, const Shape& shape, int dim, std::string_view operation) {
  if (parts.empty()) throw ShapeError(std::string(operation) + ": there are no tensors, and so no sizes");
  Sizes sizes = value_of(parts[0]).sizes();
  sizes[dim] = 0;
  for (const Raw& part : parts) {
    const Layout& layout = value_of(part).layout;
    sizes[dim] += layout[dim].size;
    for (int i = 0; i < sizes.count; ++i) {
      if (i != dim) expect_size(operation, shape.leaves[i].name, sizes[i], layout[i].size);
    }
  }
  const Layout whole = row_major(sizes);
  expect_static_sizes(operation, shape, whole);
  std::vector<Layout> regions;
  regions.reserve(parts.size());
  Index start = 0;
  for (const Raw& part : parts) {
    regions.push_back(whole.narrow(dim, start, value_of(part).layout[dim].size));
    start += regions.back()[dim].size;
  }
  return assembled(sizes, parts, regions);
}

template <Join How, class A, class... X>
auto join_each(std::string_view operation, const X&... x) {
  using Check = JoinCheck<How, A, true, X...>;
  using Raw = typename Check::Raw;
  if constexpr (fails<Check>) {
    return refuse<Placeholder<Raw>>(sizeof(Diagnostic<Check>));
  } else {
    std::vector<Raw> parts{operand<Raw>(x)...};
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = permuted(parts[i], Check::plan.dims[i]);
    return wrap<Check>(end_to_end(parts, Check::plan.out, Check::plan.dim, operation));
  }
}

template <class Range>
concept TensorRange = std::ranges::input_range<const Range> && AnyTensor<std::ranges::range_value_t<Range>>;

template <Join How, class A, class Range>
auto join_range(std::string_view operation, const Range& tensors) {
  using X = std::ranges::range_value_t<Range>;
  using Check = JoinCheck<How, A, false, X>;
  if constexpr (fails<Check>) {
    return refuse<X>(sizeof(Diagnostic<Check>));
  } else {
    std::vector<typename X::Raw> parts;
    if constexpr (std::ranges::sized_range<const Range>) parts.reserve(std::ranges::size(tensors));
    for (const X& x : tensors) parts.push_back(permuted(raw(x), Check::plan.dims[0]));
    return wrap<Check>(end_to_end(parts, Check::plan.out, Check::plan.dim, operation));
  }
}

/// Throws unless `lengths` cut up an axis exactly.
template <class Lengths>
void expect_partition(std::string_view operation, std::string_view axis, Index size, const Lengths& lengths) {
  Index left = size;
  for (const auto given : lengths) {
    const auto length = static_cast<Index>(given);
    left = length < 0 || length > left ? -1 : left - length;
  }
  if (left == 0) return;
  std::string listed;
  for (const auto length : lengths) listed += (listed.empty() ? "" : " + ") + std::to_string(length);
  throw_shape_error(operation, axis,
                    "has size " + std::to_string(size) + ", not " + (listed.empty() ? std::string("0") : listed));
}

}  // namespace detail

/// Lays tensors end to end along `A`. They have the same axes, in any order; the result has the order of the first.
template <PlainAxis A, AnyTensor First, AnyTensor... Rest>
auto concatenate(const First& first, const Rest&... rest) {
  return detail::join_each<detail::Join::concatenate, A>("concatenate", first, rest...);
}
template <PlainAxis A, detail::TensorRange Range>
auto concatenate(const Range& tensors) {
  return detail::join_range<detail::Join::concatenate, A>("concatenate", tensors);
}

/// Joins tensors along the new axis `A`, which comes first.
template <PlainAxis A, AnyTensor First, AnyTensor... Rest>
auto stack(const First& first, const Rest&... rest) {
  return detail::join_each<detail::Join::stack, A>("stack", first, rest...);
}
template <PlainAxis A, detail::TensorRange Range>
auto stack(const Range& tensors) {
  return detail::join_range<detail::Join::stack, A>("stack", tensors);
}

/// An array of views of consecutive stretches of `A`. Their lengths must add up to its size.
template <PlainAxis A, AnyTensor X, std::integral... Lengths>
auto split(const X& x, Lengths... lengths) {
  using Check = detail::Replaced<X, A, detail::Dynamic<A>>;
  if constexpr (detail::fails<Check>) {
    return std::array{(void(lengths), detail::refuse<X>(sizeof(detail::Diagnostic<Check>)))...};
  } else {
    detail::expect_partition("split", A::name, x.template size<A>(),
                             std::array<Index, sizeof...(Lengths)>{static_cast<Index>(lengths)...});
    Index end = 0;
    const auto next = [&](Index length) {
      end += length;
      return slice<A>(x, end - length, end);
    };
    return std::array{next(static_cast<Index>(lengths))...};
  }
}

/// The same for a list of lengths; gives a vector.
template <PlainAxis A, AnyTensor X, std::ranges::forward_range Lengths>
  requires std::integral<std::ranges::range_value_t<Lengths>>
auto split(const X& x, const Lengths& lengths) {
  using Check = detail::Replaced<X, A, detail::Dynamic<A>>;
  if constexpr (detail::fails<Check>) {
    return std::vector{detail::refuse<X>(sizeof(detail::Diagnostic<Check>))};
  } else {
    detail::expect_partition("split", A::name, x.template size<A>(), lengths);
    std::vector<decltype(slice<A>(x, 0, 0))> views;
    Index start = 0;
    for (const auto length : lengths) {
      views.push_back(slice<A>(x, start, start + static_cast<Index>(length)));
      start += static_cast<Index>(length);
    }
    return views;
  }
}

}  // namespace heed
