// The patterns that move no numbers unless they must: rearrange, view, repeat and rename.
#pragma once

#include <heed/tensor/recipe.hpp>
#include <heed/tensor/tensor.hpp>

namespace heed {
namespace detail {

/// A view with a dimension for each entry of the recipe's order.
template <class Raw>
[[gnu::noinline]] Raw follow(const Raw& x, const Shape& shape, const Recipe& recipe, const Sizes& given,
                             const Operation& operation) {
  return relaid(x, [&](const Layout& layout) {
    return take_apart(layout, shape, recipe.parts, given, operation).select(recipe.order);
  });
}

inline void expect_no_copy(const Layout& layout, const Shape& shape, const Operation& operation) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (layout.mergeable(shape.begin(axis), shape.ends[axis])) continue;
    throw_shape_error(operation.describe(), shape.leaves[shape.begin(axis)].name,
                      "cannot be merged with its neighbours without a copy; use rearrange");
  }
}

}  // namespace detail

/// Reorders, splits and merges axes. The result is a view wherever strides can express it.
template <Name Pattern, AnyTensor X, detail::SizeArgument... Sizes>
auto rearrange(const X& x, Sizes... sizes) {
  using Check = detail::PatternCheck<detail::Verb::rearrange, Pattern, X, Sizes...>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check, X::read_only>(detail::follow(detail::raw(x), X::shape_constant, Check::plan,
                                                            detail::sizes_of(sizes...), {"rearrange", Pattern.view()}));
  }
}

/// A rearrange that never copies, and so is safe to write through. Throws ShapeError if it would have to.
template <Name Pattern, AnyTensor X, detail::SizeArgument... Sizes>
auto view(const X& x, Sizes... sizes) {
  using Check = detail::PatternCheck<detail::Verb::rearrange, Pattern, X, Sizes...>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    const detail::Operation operation{"view", Pattern.view()};
    auto result = detail::follow(detail::raw(x), X::shape_constant, Check::plan, detail::sizes_of(sizes...), operation);
    detail::expect_no_copy(value_of(result).layout, Check::plan.out, operation);
    return detail::wrap<Check, X::read_only>(std::move(result));
  }
}

/// A rearrange that may add axes, along which the elements repeat.
template <Name Pattern, AnyTensor X, detail::SizeArgument... Sizes>
auto repeat(const X& x, Sizes... sizes) {
  using Check = detail::PatternCheck<detail::Verb::repeat, Pattern, X, Sizes...>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check, X::read_only>(detail::follow(detail::raw(x), X::shape_constant, Check::plan,
                                                            detail::sizes_of(sizes...), {"repeat", Pattern.view()}));
  }
}

/// Gives new names, pair by pair, wherever the axes stand: `"seq -> key"`, `"query key -> key query"`, or
/// `"(heads head_dim) -> model"`, which forgets the factors. Always a view.
template <Name Pattern, AnyTensor X>
auto rename(const X& x) {
  using Check = detail::RenameCheck<Pattern, X>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check, X::read_only>(
        relaid(detail::raw(x), [](const detail::Layout& layout) { return merge_factors(layout, Check::plan.fused); }));
  }
}

namespace detail {

template <class X, class From, class To>
struct RenameAxis {
  static constexpr Plan plan = [] {
    const Selection found = select_axes(X::shape_constant, shape_of<From>, Factors::allowed);
    if (found.fault) return Plan{found.fault};
    Shape out = X::shape_constant;
    out.leaves[found.chosen[0]].name = To::name;
    return Plan{out.fault(), out};
  }();
};

}  // namespace detail

/// The same by type, for code that is generic over an axis.
template <PlainAxis From, PlainAxis To, AnyTensor X>
auto rename(const X& x) {
  using Check = detail::RenameAxis<X, From, To>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check, X::read_only>(detail::raw(x));
  }
}

}  // namespace heed
