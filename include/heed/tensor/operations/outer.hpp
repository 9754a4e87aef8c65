// Every element of one tensor with every element of another.
#pragma once

#include <heed/tensor/elementwise.hpp>
#include <heed/tensor/indexing.hpp>

namespace heed {
namespace detail {

/// The axes of `A`, and then those that just `B` has; `chosen` are their leaves in `B`.
template <class A, class B>
struct OuterCheck {
  static constexpr Selection plan = [] {
    const Shape &a = A::shape_constant, &b = B::shape_constant;
    if (a.refused() || b.refused()) return Selection{reported_already};
    Selection both{.out = a};
    for (int i = 0; i < b.leaves.count; ++i) {
      const Leaf leaf = b.leaves[i];
      if (leaf.anonymous() && !leaf.unit()) return Selection{broke<axis_needs_a_name>(leaf)};
      if (!leaf.unit() && a.find(leaf.name) < 0) {
        both.out.add_leaf(leaf);
        both.chosen.push(i);
      }
      if (b.ends.find(i + 1) >= 0) both.out.end_axis();
    }
    both.fault = both.out.fault();
    return both;
  }();
};

}  // namespace detail

/// `function(a, b)`, where `a` is first repeated along the axes that just `b` has. Shared axes line up as usual.
template <AnyTensor A, AnyTensor B, class Function = std::multiplies<>>
auto outer(const A& a, const B& b, const Function& function = {}) {
  using Check = detail::OuterCheck<A, B>;
  if constexpr (detail::fails<Check>) {
    return function(detail::refuse<A>(sizeof(detail::Diagnostic<Check>)), b);
  } else {
    detail::Sizes sizes = value_of(detail::raw(a)).sizes();
    for (const int dim : Check::plan.chosen) sizes.push(value_of(detail::raw(b)).layout[dim].size);
    detail::row_major(sizes);  // refuses too many elements
    return function(detail::wrap<Check, true>(detail::spread(detail::raw(a), sizes)), b);
  }
}

/// True where a query may see a key. The queries are the last positions, as when earlier keys come from a cache.
template <PlainAxis Queries, PlainAxis Keys>
auto causal_mask(Queries queries, Keys keys) {
  using Check = detail::ShapeCheck<Queries, Keys>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<Tensor<bool>>(sizeof(detail::Diagnostic<Check>));
  } else {
    return outer(arange(queries) + (keys.size() - queries.size()), arange(keys), std::greater_equal());
  }
}

}  // namespace heed
