// A list of axis types as a constant, and back. All checking is done on the constants, by ordinary code.
#pragma once

#include <utility>

#include <heed/backend/layout.hpp>
#include <heed/tensor/diagnostics.hpp>

namespace heed::detail {

/// The one axis of what a refused operation returns. Whatever meets it fails in silence, so no second error follows.
using Refused = Axis<"(refused)">;

/// Stands for a size that was given as a bare number.
inline constexpr Leaf bare_number = text("a number");

struct Shape {
  InplaceVector<Leaf> leaves;  ///< every plain axis and factor, in order
  Dims ends;                   ///< where each axis's leaves end
  bool overflowed = false;

  constexpr int rank() const { return ends.count; }
  constexpr int begin(int axis) const { return axis == 0 ? 0 : ends[axis - 1]; }
  constexpr int width(int axis) const { return ends[axis] - begin(axis); }
  constexpr bool refused() const { return leaves.count > 0 && leaves[0].name == Refused::name; }

  /// The leaf of that name, or -1.
  constexpr int find(std::string_view name) const {
    for (int i = 0; i < leaves.count && !name.empty(); ++i) {
      if (leaves[i].name == name) return i;
    }
    return -1;
  }

  constexpr int axis_of(int leaf) const {
    int axis = 0;
    while (ends[axis] <= leaf) ++axis;
    return axis;
  }

  constexpr void add_leaf(Leaf leaf) {
    overflowed = overflowed || leaves.full();
    if (!overflowed) leaves.push(leaf);
  }
  /// Makes an axis of the leaves added since the last one, if there are any.
  constexpr void end_axis() {
    if (leaves.count > begin(rank())) ends.push(leaves.count);
  }
  constexpr void add_axis(Leaf leaf) {
    add_leaf(leaf);
    end_axis();
  }
  constexpr void add_axes(const Shape& other, int first, int last) {
    for (int axis = first; axis < last; ++axis) {
      for (int leaf = other.begin(axis); leaf < other.ends[axis]; ++leaf) add_leaf(other.leaves[leaf]);
      end_axis();
    }
  }

  /// Whether a tensor can have this shape.
  constexpr Fault fault() const {
    if (overflowed) return broke<too_many_axes>(leaves[max_rank - 1]);
    for (int i = 0; i < leaves.count; ++i) {
      if (leaves[i].size == bare_number.size) return broke<size_is_a_number>(leaves[i]);
      if (!leaves[i].anonymous() && find(leaves[i].name) != i) return broke<axis_occurs_twice>(leaves[i]);
    }
    return {};
  }
};

template <Name N, Index Size>
constexpr void add_axis(Shape& shape, std::type_identity<Axis<N, Size>>) {
  shape.add_axis({N.view(), Size});
}
template <class... Factors>
constexpr void add_axis(Shape& shape, std::type_identity<Merged<Factors...>>) {
  (shape.add_leaf({Factors::name, Factors::static_size}), ...);
  shape.end_axis();
}

template <Scalar Number>
constexpr void add_axis(Shape& shape, std::type_identity<Number>) {
  shape.add_axis(bare_number);
}

template <class... Axes>
inline constexpr Shape shape_of = [] {
  Shape shape;
  (add_axis(shape, std::type_identity<Axes>()), ...);
  return shape;
}();

/// The sizes of the leaves of some axis values.
template <class... Axes>
constexpr Sizes sizes_of(const Axes&... axes) {
  Sizes sizes;
  [[maybe_unused]] const auto add = [&]<class A>(const A& axis) {
    if constexpr (PlainAxis<A>) {
      sizes.push(axis.size());
    } else {
      for (const Index size : axis.factor_sizes()) sizes.push(size);
    }
  };
  (add(axes), ...);
  return sizes;
}

/// Two mentions of one axis: makes `known` static if `other` is, unless they disagree.
constexpr Fault unify(Leaf& known, Leaf other) {
  if (known.size != dynamic && other.size != dynamic && known.size != other.size) {
    return broke<static_sizes_differ>(known, other);
  }
  if (other.size != dynamic) known.size = other.size;
  return {};
}

/// Whether `got` has the names, order and grouping of `expected`, and no static size that differs.
constexpr Fault compare(const Shape& expected, const Shape& got) {
  if (expected.refused() || got.refused()) return reported_already;
  for (int i = 0; i < std::max(expected.leaves.count, got.leaves.count); ++i) {
    Leaf wanted = i < expected.leaves.count ? expected.leaves[i] : text("no axis");
    const Leaf found = i < got.leaves.count ? got.leaves[i] : text("no axis");
    if (wanted.name != found.name) return broke<tensors_have_different_axes>(wanted, found);
    if (const Fault fault = unify(wanted, found)) return fault;
    if (expected.axis_of(i) != got.axis_of(i)) {
      return broke<tensors_have_different_axes>(wanted, text("the same, grouped otherwise"));
    }
  }
  return {};
}

/// Whether `shape` has every leaf of `wanted`, and none with another static size. A refused one has, to stay silent.
constexpr bool has_leaves(const Shape& shape, const Shape& wanted) {
  return shape.refused() || std::all_of(wanted.leaves.begin(), wanted.leaves.end(), [&](Leaf leaf) {
           const int found = shape.find(leaf.name);
           return found >= 0 && !unify(leaf, shape.leaves[found]);
         });
}

/// The least that a check can say: whether it passed, and the shape of the result.
struct Plan {
  Fault fault{};
  Shape out{};
};

template <class... Axes>
struct ShapeCheck {
  static constexpr Plan plan{shape_of<Axes...>.fault(), shape_of<Axes...>};
};

template <class Expected, class Got>
struct SameAxes {
  static constexpr Plan plan{compare(Expected::shape_constant, Got::shape_constant)};
};

/// Sizes passed to the constructor of `X`.
template <class X, class... Given>
struct SizesCheck {
  static constexpr Plan plan = [] {
    const Fault fault = compare(X::shape_constant, shape_of<Given...>);
    const bool misplaced = fault.rule == Rules::number<tensors_have_different_axes>();
    return Plan{misplaced ? broke<sizes_differ_from_axes>(fault.first, fault.second) : fault};
  }();
};

template <class Check, int L>
using LeafType = Axis<Name<Check::plan.out.leaves[L].name.size() + 1>(Check::plan.out.leaves[L].name),
                      Check::plan.out.leaves[L].size>;

template <class Check, int First, class Offsets>
struct AxisFrom;
template <class Check, int First, int... I>
struct AxisFrom<Check, First, std::integer_sequence<int, I...>> {
  using type = Merged<LeafType<Check, First + I>...>;
};
template <class Check, int First>
struct AxisFrom<Check, First, std::integer_sequence<int, 0>> {
  using type = LeafType<Check, First>;
};

template <class Check, class Wrapper, class = std::make_integer_sequence<int, Check::plan.out.rank()>>
struct WithAxesOf;
/// `Wrapper::type` of the axes in the check's result.
template <class Check, class Wrapper, int... A>
struct WithAxesOf<Check, Wrapper, std::integer_sequence<int, A...>> {
  using type = typename Wrapper::template type<typename AxisFrom<
      Check, Check::plan.out.begin(A), std::make_integer_sequence<int, Check::plan.out.width(A)>>::type...>;
};

/// Whether each merged axis of `shape` has one stride in `layout`. Every tensor keeps to this.
inline bool can_merge(const Layout& layout, const Shape& shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!layout.mergeable(shape.begin(axis), shape.ends[axis])) return false;
  }
  return true;
}

/// One dimension for each axis.
inline Layout merge_factors(const Layout& layout, const Shape& shape) {
  Layout result;
  result.offset = layout.offset;
  for (int axis = 0; axis < shape.rank(); ++axis) result.push(layout.merged(shape.begin(axis), shape.ends[axis]));
  return result;
}

/// The static sizes, and 0 for each dynamic one.
inline Sizes least_sizes(const Shape& shape) {
  Sizes sizes;
  for (const Leaf& leaf : shape.leaves) sizes.push(std::max<Index>(leaf.size, 0));
  return sizes;
}

inline void expect_static_sizes(std::string_view operation, const Shape& shape, const Layout& layout) {
  for (int i = 0; i < shape.leaves.count; ++i) {
    if (shape.leaves[i].size != dynamic)
      expect_size(operation, shape.leaves[i].name, shape.leaves[i].size, layout[i].size);
  }
}

}  // namespace heed::detail
