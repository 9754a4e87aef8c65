// Undoing a rearrange.
#pragma once

#include <heed/tensor/rearrange.hpp>

namespace heed {
namespace detail {

template <Name Pattern, class Y, class... Given>
struct BackwardsCheck {
  static constexpr Recipe plan = [] {
    const Halves halves = cut_at_arrow(Pattern.view());
    if (halves.fault) return Recipe{halves.fault};
    if (const Fault fault = parse_side(halves.right).fault) return Recipe{fault};
    return plan_halves(Verb::rearrange, {{}, halves.right, halves.left, Splits::yes}, Y::shape_constant,
                       shape_of<Given...>);
  }();
};

struct Restoration {
  Fault fault{};
  Shape out{};
  Dims order{};   ///< the leaf of the rearranged tensor for each part of the original, or -1 for a unit axis
  Shape fused{};  ///< those parts, with an axis for each leaf of `out`
};

constexpr Restoration plan_restoration(std::string_view pattern, const Shape& rearranged, const Shape& original) {
  const Halves halves = cut_at_arrow(pattern);
  if (rearranged.refused()) return {reported_already};
  // The sizes that the rearrange was given are all in its result.
  Shape given;
  for (const Leaf& term : parse_side(halves.left, Splits::yes, Renames::input).terms) {
    if (!term.anonymous() && term.name != ellipsis) given.add_axis({term.name});
  }
  const Recipe recipe = plan_halves(Verb::rearrange, halves, original, given);
  if (const Fault fault = recipe.fault ? recipe.fault : compare(recipe.out, rearranged)) return {fault};
  Restoration plan{.out = original};
  for (int part = 0; part < recipe.parts.count; ++part) {
    plan.order.push(recipe.order.find(part));
    plan.fused.add_leaf(recipe.parts[part].leaf);
    if (part + 1 == recipe.parts.count || recipe.parts[part + 1].from != recipe.parts[part].from) plan.fused.end_axis();
  }
  return plan;
}

template <Name Pattern, class Y, class X>
struct RestorationCheck {
  static constexpr Restoration plan = plan_restoration(Pattern.view(), Y::shape_constant, X::shape_constant);
};

template <class Raw>
Raw restored(const Raw& y, const Restoration& plan) {
  Raw parts = permuted(y, plan.order);
  make_mergeable(parts, plan.fused);
  Raw x = relaid(parts, [&](const Layout& layout) { return merge_factors(layout, plan.fused); });
  expect_static_sizes("inverse_rearrange", plan.out, value_of(x).layout);
  if (value_of(x).layout.elements() != value_of(y).layout.elements()) {
    throw ShapeError("inverse_rearrange: an axis that the pattern writes as 1 has another size");
  }
  return x;
}

}  // namespace detail

/// Runs a rearrange from right to left. A group on the left gives a merged axis.
template <Name Pattern, AnyTensor Y, detail::SizeArgument... Sizes>
auto inverse_rearrange(const Y& y, Sizes... sizes) {
  using Check = detail::BackwardsCheck<Pattern, Y, Sizes...>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<Y>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check, Y::read_only>(detail::follow(detail::raw(y), Y::shape_constant, Check::plan,
                                                            detail::sizes_of(sizes...),
                                                            {"inverse_rearrange", Pattern.view()}));
  }
}

/// Undoes `rearrange<Pattern>(original, ...)` to the letter: the result has the very axes of `original`, with the sizes
/// and elements of `y`.
template <Name Pattern, AnyTensor Y, AnyTensor X>
auto inverse_rearrange(const Y& y, [[maybe_unused]] const X& original) {
  using Check = detail::RestorationCheck<Pattern, Y, X>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<Y>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check, Y::read_only>(detail::restored(detail::raw(y), Check::plan));
  }
}

}  // namespace heed
