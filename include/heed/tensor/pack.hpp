// pack and unpack: tensors of different ranks side by side on one axis.
#pragma once

#include <tuple>

#include <heed/tensor/join.hpp>
#include <heed/tensor/match.hpp>

namespace heed {

/// In the shapes for `unpack`, an axis whose size is whatever is left: `infer<Seq>`.
template <PlainAxis A>
struct Inferred {};
template <PlainAxis A>
inline constexpr Inferred<A> infer{};

namespace detail {

template <class A>
constexpr void add_axis(Shape& shape, std::type_identity<Inferred<A>>) {
  add_axis(shape, std::type_identity<A>());
}

template <class>
inline constexpr int inferred_sizes = 0;
template <class A>
inline constexpr int inferred_sizes<Inferred<A>> = 1;
template <class... Parts>
inline constexpr int inferred_sizes<std::tuple<Parts...>> = (0 + ... + inferred_sizes<Parts>);

/// The sizes of a tuple of axis values, with `size` for an inferred one.
template <class... Axes>
Sizes sizes_with(const std::tuple<Axes...>& axes, Index size) {
  [[maybe_unused]] const auto value = [size]<class A>(const A& axis) {
    if constexpr (inferred_sizes<A> > 0) {
      return Axis<"">(size);
    } else {
      return axis;
    }
  };
  return std::apply([&](const Axes&... each) { return sizes_of(value(each)...); }, axes);
}

/// A tensor against a pattern such as "batch * model". The result is the axes under the star.
struct Starred {
  Fault fault{};
  Shape out{};
  int before = 0, after = 0;  ///< how many plain axes the pattern names on either side
};

constexpr Starred match_star(std::string_view pattern, const Shape& in) {
  std::size_t star = 0;
  while (star < pattern.size() && pattern[star] != '*') ++star;
  if (std::count(pattern.begin(), pattern.end(), '*') != 1 || (star > 0 && is_word_character(pattern[star - 1])) ||
      (star + 1 < pattern.size() && is_word_character(pattern[star + 1]))) {
    return {broke<pack_needs_one_star>(text(pattern))};
  }
  const Side sides[]{parse_side(pattern.substr(0, star)), parse_side(pattern.substr(star + 1))};
  for (const Side& side : sides) {
    if (side.fault) return {side.fault};
    for (const Side::Group& group : side.groups) {
      if (group.bracketed || side.sample(group).anonymous() || side.is_ellipsis(group)) {
        return {broke<pack_takes_plain_names>(text(pattern))};
      }
    }
  }
  if (in.refused()) return {reported_already};
  Starred starred{.before = sides[0].terms.count, .after = sides[1].terms.count};
  const int under = in.rank() - starred.before - starred.after;
  for (int i = 0; i < starred.before + starred.after; ++i) {
    const Leaf term = i < starred.before ? sides[0].terms[i] : sides[1].terms[i - starred.before];
    const int axis = i < starred.before ? i : i + std::max(under, 0);
    if (axis >= in.rank()) return {broke<pattern_has_an_extra_axis>(term)};
    const Leaf leaf = in.leaves[in.begin(axis)];
    if (in.width(axis) > 1) return {broke<axis_is_a_factor>(leaf)};
    if (!names(term, leaf)) return {broke<pattern_names_another_axis>(term, leaf)};
  }
  starred.out.add_axes(in, starred.before, starred.before + under);
  return starred;
}

template <Name Pattern, class X>
struct StarCheck {
  static constexpr Starred plan = match_star(Pattern.view(), X::shape_constant);
};

/// `in` with the axes of `middle` in place of those under the star.
constexpr Shape restarred(const Shape& in, const Starred& starred, const Shape& middle) {
  Shape out;
  out.add_axes(in, 0, starred.before);
  out.add_axes(middle, 0, middle.rank());
  out.add_axes(in, in.rank() - starred.after, in.rank());
  return out;
}

/// The same for a layout, whose dimension `dim` is split into `sizes`.
inline Layout split_dimension(const Layout& layout, int dim, const Sizes& sizes) {
  Layout result = layout;
  result.count = dim;
  for (const Dim part : row_major(sizes)) result.push({part.size, part.stride * layout[dim].stride});
  for (int i = dim + 1; i < layout.rank(); ++i) result.push(layout[i]);
  return result;
}

template <Name Pattern, class Packed, class... X>
struct PackCheck {
  static constexpr Starred plan = [] {
    const std::array shapes{&X::shape_constant...};
    const std::array matches{StarCheck<Pattern, X>::plan...};
    for (const Starred& match : matches) {
      if (match.fault) return match;
    }
    Starred packed = matches[0];
    packed.out = restarred(*shapes[0], matches[0], shape_of<Packed>);
    for (std::size_t operand = 1; operand < shapes.size(); ++operand) {
      const Shape other = restarred(*shapes[operand], matches[operand], shape_of<Packed>);
      for (int i = 0; i < other.leaves.count; ++i) {
        if (const Fault fault = unify(packed.out.leaves[i], other.leaves[i])) return Starred{fault};
      }
    }
    packed.fault = packed.out.fault();
    return packed;
  }();
};

template <class Raw>
Raw packed(const std::vector<Raw>& parts, const Starred& plan, const std::string& operation) {
  const int dim = plan.before;
  Sizes sizes;
  for (int i = 0; i < plan.out.leaves.count; ++i) sizes.push(i == dim ? 0 : dynamic);
  for (const Raw& part : parts) {
    const Layout& layout = value_of(part).layout;
    for (int i = 0; i < sizes.count; ++i) {
      if (i == dim) continue;
      const Index size = layout[i < dim ? i : layout.rank() - sizes.count + i].size;
      if (sizes[i] == dynamic) sizes[i] = size;
      expect_size(operation, plan.out.leaves[i].name, sizes[i], size);
    }
    sizes[dim] += layout.elements(dim, layout.rank() - plan.after);
  }
  const Layout whole = row_major(sizes);
  expect_static_sizes(operation, plan.out, whole);
  std::vector<Layout> regions;
  regions.reserve(parts.size());
  Index start = 0;
  for (const Raw& part : parts) {
    const Layout& layout = value_of(part).layout;
    Sizes under;
    for (int i = dim; i < layout.rank() - plan.after; ++i) under.push(layout[i].size);
    const Index length = layout.elements(dim, dim + under.count);
    regions.push_back(split_dimension(whole.narrow(dim, start, length), dim, under));
    start += length;
  }
  return assembled(sizes, parts, regions);
}

template <PlainAxis A>
A axis_value(const Layout& layout, int& dim, std::type_identity<A>) {
  return A(layout[dim++].size);
}
template <class... Factors>
Merged<Factors...> axis_value(const Layout& layout, int& dim, std::type_identity<Merged<Factors...>>) {
  return {axis_value(layout, dim, std::type_identity<Factors>())...};
}

/// Reads a tuple of axis values from a layout, starting at `dim`.
struct AxisValues {
  template <class... Axes>
  struct type {
    static std::tuple<Axes...> of([[maybe_unused]] const Layout& layout, [[maybe_unused]] int dim) {
      return std::tuple<Axes...>{axis_value(layout, dim, std::type_identity<Axes>())...};
    }
  };
};

template <Name Pattern, class X>
auto axes_under_star(const X& x) {
  using Check = StarCheck<Pattern, X>;
  if constexpr (fails<Check>) {
    return std::tuple<Refused>(0);
  } else {
    return WithAxesOf<Check, AxisValues>::type::of(value_of(raw(x)).layout, Check::plan.before);
  }
}

/// One of the tensors that `unpack` gives.
template <Name Pattern, class X, class Axes>
struct UnpackedCheck;
template <Name Pattern, class X, class... Axes>
struct UnpackedCheck<Pattern, X, std::tuple<Axes...>> {
  static constexpr Plan plan = [] {
    const Starred& starred = StarCheck<Pattern, X>::plan;
    if (starred.fault) return Plan{starred.fault};
    if (shape_of<Axes...>.refused()) return Plan{reported_already};
    if (starred.out.rank() == 0) return Plan{broke<star_needs_one_axis>(text("no axis"))};
    if (starred.out.rank() > 1) return Plan{broke<star_needs_one_axis>(starred.out.leaves[starred.out.begin(1)])};
    const Shape out = restarred(X::shape_constant, starred, shape_of<Axes...>);
    return Plan{out.fault(), out};
  }();
};

template <Name Pattern, class X, class... Shapes>
struct UnpackCheck {
  static constexpr Plan plan = [] {
    if ((0 + ... + inferred_sizes<Shapes>) > 1) return Plan{broke<only_one_size_can_be_inferred>(text("infer"))};
    Plan first;
    (void)((first = UnpackedCheck<Pattern, X, Shapes>::plan).fault || ...);
    return first;
  }();
};

template <class... Axes>
Index elements_of(const std::tuple<Axes...>& axes, Index inferred) {
  return row_major(sizes_with(axes, inferred)).elements();
}

/// The stretch of the starred axis that begins at `start`, split into `axes`.
template <Name Pattern, class X, class... Axes>
auto unpack_next(const X& x, Index& start, const std::tuple<Axes...>& axes, Index inferred) {
  const Starred& starred = StarCheck<Pattern, X>::plan;
  const Index length = elements_of(axes, inferred);
  const Index first = std::exchange(start, start + length);
  using Check = UnpackedCheck<Pattern, X, std::tuple<Axes...>>;
  auto part = wrap<Check, X::read_only>(relaid(raw(x), [&](const Layout& layout) {
    return split_dimension(merge_factors(layout, X::shape_constant).narrow(starred.before, first, length),
                           starred.before, sizes_with(axes, inferred));
  }));
  expect_static_sizes("unpack", Check::plan.out, value_of(raw(part)).layout);
  return part;
}

}  // namespace detail

/// Flattens the axes that each tensor has under the star of a pattern such as `"batch * model"`, and lays the tensors
/// end to end on the new axis `Packed`. Gives the result, and for `unpack` a tuple with a tuple of those axes for each.
template <Name Pattern, PlainAxis Packed = Axis<"packed">, AnyTensor First, AnyTensor... Rest>
auto pack(const First& first, const Rest&... rest) {
  using Check = detail::PackCheck<Pattern, Packed, First, Rest...>;
  using Raw = typename detail::CommonRaw<detail::CommonElement<First, Rest...>, First, Rest...>::type;
  const auto shapes =
      std::make_tuple(detail::axes_under_star<Pattern>(first), detail::axes_under_star<Pattern>(rest)...);
  if constexpr (detail::fails<Check>) {
    return std::pair(detail::refuse<detail::Placeholder<Raw>>(sizeof(detail::Diagnostic<Check>)), shapes);
  } else {
    const std::vector<Raw> parts{detail::operand<Raw>(first), detail::operand<Raw>(rest)...};
    const detail::Operation operation{"pack", Pattern.view()};
    return std::pair(detail::wrap<Check>(detail::packed(parts, Check::plan, operation.describe())), shapes);
  }
}

/// Cuts up the one axis under the star, and gives a tuple of views that have the axes of `shapes` in its place.
template <Name Pattern, AnyTensor X, class... Shapes>
auto unpack(const X& x, const std::tuple<Shapes...>& shapes) {
  using Check = detail::UnpackCheck<Pattern, X, Shapes...>;
  if constexpr (detail::fails<Check>) {
    return std::tuple{detail::refuse<X>(sizeof(Shapes) + sizeof(detail::Diagnostic<Check>))...};
  } else {
    const detail::Starred& starred = detail::StarCheck<Pattern, X>::plan;
    return std::apply(
        [&](const Shapes&... each) {
          const Index size = x.shape()[starred.before];
          const Index known = (detail::elements_of(each, 0) + ...), unit = (detail::elements_of(each, 1) + ...) - known;
          const Index inferred = unit > 0 ? std::max<Index>(size - known, 0) / unit : 0;
          detail::expect_partition("unpack", starred.out.leaves[0].name, size,
                                   std::array{detail::elements_of(each, inferred)...});
          Index start = 0;
          return std::tuple{detail::unpack_next<Pattern>(x, start, each, inferred)...};
        },
        shapes);
  }
}

}  // namespace heed
