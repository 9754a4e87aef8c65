// What Tensor and Var have in common: named axes over an untyped value.
#pragma once

#include <heed/tensor/functions.hpp>
#include <heed/tensor/shape.hpp>

namespace heed {

template <class T, class... Axes>
class Tensor;

/// A Tensor or a Var.
template <class X>
concept AnyTensor = requires { X::shape_constant; };

/// A tensor that has all of these axes, among any others. A factor of a merged axis counts.
template <class X, class... Axes>
concept HasAxes = AnyTensor<X> && detail::has_leaves(X::shape_constant, detail::shape_of<Axes...>);

namespace detail {

/// Marks the constructor that wraps an untyped value whose layout is known to fit.
struct Trusted {};

/// Whether `X` is a Var, as far as this layer can tell.
template <class X>
inline constexpr bool traced = false;
template <AnyTensor X>
inline constexpr bool traced<X> = !std::is_same_v<typename X::Raw, Array<typename X::value_type>>;

/// The typed wrapper of an untyped value; the autograd layer adds Var.
template <class Raw, bool ReadOnly = false>
struct Wrapper;
template <class T, bool ReadOnly>
struct Wrapper<Array<T>, ReadOnly> {
  template <class... Axes>
  using type = Tensor<std::conditional_t<ReadOnly, const T, T>, Axes...>;
};

// Out of line, like the other untyped routines that every pattern calls: a pattern then costs little to compile.
template <class Raw>
[[gnu::noinline]] void make_mergeable(Raw& raw, const Shape& shape) {
  if (!laid_out(raw, [&](const Layout& layout) { return can_merge(layout, shape); })) raw = copied(raw);
}

/// The typed result of a check that passed. It copies `raw` if strides cannot express its merged axes.
template <class Check, bool ReadOnly = false, class Raw>
auto wrap(Raw raw) {
  using Result = typename WithAxesOf<Check, Wrapper<Raw, ReadOnly>>::type;
  if constexpr (Check::plan.out.rank() != Check::plan.out.leaves.count) {
    make_mergeable(raw, Check::plan.out);
  }
  return Result(Trusted(), std::move(raw));
}

/// `raw` with the axes of `X`.
template <class X, class Raw>
auto wrap_like(Raw raw) {
  return wrap<typename X::Check>(std::move(raw));
}

/// The result of a check that failed. Pass `sizeof(Diagnostic<Check>)`, which prints the error.
template <class X>
auto refuse(std::size_t) {
  using Raw = typename X::Raw;
  return typename Wrapper<Raw>::template type<Refused>(Trusted(), Raw());
}

/// The result of a call that chose an axis by a number.
template <class X, int Number>
auto refuse_number() {
  return refuse<X>(sizeof(axis_is_a_number<std::integral_constant<int, Number>>));
}

template <class X>
const auto& raw(const X& x) {
  return x.untyped(Trusted());
}

/// Throws ShapeError unless two tensors of the same axes have the same sizes.
template <class A, class B>
void expect_same_sizes(std::string_view operation, const A& a, const B& b) {
  const Layout &left = value_of(raw(a)).layout, &right = value_of(raw(b)).layout;
  for (int i = 0; i < left.rank(); ++i)
    expect_size(operation, A::shape_constant.leaves[i].name, left[i].size, right[i].size);
}

/// Finds axes by name. The result lacks them.
struct Selection {
  Fault fault{};
  Shape out{};
  Dims chosen{}, rest{};
};

enum class Factors { allowed, refused };

constexpr Selection select_axes(const Shape& in, const Shape& wanted, Factors factors) {
  if (in.refused()) return {reported_already};
  Selection selection{wanted.fault()};
  for (Leaf leaf : wanted.leaves) {
    const int found = in.find(leaf.name);
    if (found < 0) return {broke<tensor_has_no_such_axis>(leaf)};
    if (factors == Factors::refused && in.width(in.axis_of(found)) > 1) return {broke<axis_is_a_factor>(leaf)};
    if (const Fault fault = unify(leaf, in.leaves[found])) return {fault};
    selection.chosen.push(found);
  }
  for (int leaf = 0; leaf < in.leaves.count; ++leaf) {
    if (selection.chosen.find(leaf) < 0) {
      selection.rest.push(leaf);
      selection.out.add_leaf(in.leaves[leaf]);
    }
    if (in.ends.find(leaf + 1) >= 0) selection.out.end_axis();
  }
  return selection;
}

/// The result lacks the chosen axes.
template <class X, Factors F, class... Chosen>
struct Without {
  static constexpr Selection plan = select_axes(X::shape_constant, shape_of<Chosen...>, F);
};

inline void expect_position(std::string_view operation, std::string_view axis, Index size, Index position) {
  if (position < 0 || position >= size) throw_no_position(operation, axis, size, position);
}

inline void expect_range(std::string_view operation, std::string_view axis, Index size, Index first, Index last) {
  if (first >= 0 && first <= last && last <= size) return;
  if (first < last && first == last - 1) expect_position(operation, axis, size, first);
  const std::string range = "range from " + std::to_string(first) + " to " + std::to_string(last);
  throw_shape_error(operation, axis, "has size " + std::to_string(size) + ", and so no " + range);
}

inline void expect_at_least(std::string_view operation, std::string_view axis, const char* what, Index least,
                            Index value) {
  if (value >= least) return;
  throw_shape_error(
      operation, axis,
      std::string("needs ") + what + " of at least " + std::to_string(least) + ", not " + std::to_string(value));
}

inline Layout pick(Layout layout, const Shape& shape, const Selection& selection, const Index* positions) {
  for (int i = 0; i < selection.chosen.count; ++i) {
    const int dim = selection.chosen[i];
    expect_position("at", shape.leaves[dim].name, layout[dim].size, positions[i]);
    layout = layout.narrow(dim, positions[i], 1);
  }
  return layout.select(selection.rest);
}

/// An argument that is a position, and so must not lose a fraction.
struct PositionArgument {
  Index value;
  template <std::convertible_to<Index> Number>
  PositionArgument(Number position) : value(static_cast<Index>(position)) {
    static_assert(sizeof(Require<!std::is_floating_point_v<Number>, positions_are_not_integers, Number>) != 0);
  }
};
template <class>
using Position = PositionArgument;

/// Whether turning `from` into `to` makes a dynamic size static, which has to be asked for.
constexpr bool fixes_a_size(const Shape& to, const Shape& from) {
  if (compare(to, from)) return false;
  for (int i = 0; i < to.leaves.count; ++i) {
    if (to.leaves[i].size != from.leaves[i].size && to.leaves[i].size != dynamic) return true;
  }
  return false;
}

template <class RawType, bool ReadOnly, class... Axes>
class Handle {
 public:
  using Raw = RawType;
  using Check = ShapeCheck<Axes...>;
  using value_type = typename Raw::Element;
  static constexpr bool read_only = ReadOnly;
  static constexpr const Shape& shape_constant = shape_of<Axes...>;
  static constexpr std::size_t rank = sizeof...(Axes);

  Handle(Trusted, Raw raw) : raw_(std::move(raw)) {}
  Handle(const Handle&) = default;
  Handle& operator=(const Handle&) = default;
  // A move copies the handle. Static sizes leave no empty state, and so the source stays as it was.
  Handle(Handle&& other) noexcept : raw_(other.raw_) {}  // NOLINT(performance-move-constructor-init)
  Handle& operator=(Handle&& other) noexcept { return *this = other; }

  const Raw& untyped(Trusted) const { return raw_; }

  /// The size of an axis, of a factor, or of several factors together.
  template <AnyAxis A>
  Index size() const {
    using Found = Without<Handle, Factors::allowed, A>;
    static_assert(sizeof(Diagnostic<Found>) != 0);
    Index product = 1;
    for (const int dim : Found::plan.chosen) product *= layout()[dim].size;
    return product;
  }

  /// The same as an axis value, for making other tensors.
  template <PlainAxis A>
  A axis() const {
    return A(size<A>());
  }

  /// The number of elements.
  Index size() const { return layout().elements(); }

  /// The sizes in order, a merged axis counting as one.
  std::array<Index, rank> shape() const {
    std::array<Index, rank> sizes{};
    const Layout merged = merge_factors(layout(), shape_constant);
    std::transform(merged.begin(), merged.begin() + rank, sizes.begin(), [](Dim dim) { return dim.size; });
    return sizes;
  }

  /// A view of one position on each of the given axes, which may come in any order.
  template <PlainAxis... Chosen>
  auto at(Position<Chosen>... positions) const {
    using Found = Without<Handle, Factors::refused, Chosen...>;
    if constexpr (fails<Found>) {
      return refuse<Handle>(sizeof(Diagnostic<Found>));
    } else {
      const std::array<Index, sizeof...(Chosen)> all{positions.value...};
      return wrap<Found, ReadOnly>(
          relaid(raw_, [&](const Layout& from) { return pick(from, shape_constant, Found::plan, all.data()); }));
    }
  }

  /// Explains indexing by place.
  template <class Subscript>
  auto operator[](const Subscript&) const {
    return refuse<Handle>(sizeof(tensor_has_no_subscript<Subscript>));
  }

  /// The value of a tensor without axes. It waits for the device.
  value_type item() const {
    static_assert(sizeof(Require < rank == 0 || shape_constant.refused(), item_needs_no_axes, Axes... >) != 0);
    value_type value{};
    value_of(raw_).storage->read(layout().offset * sizeof value, &value, sizeof value);
    return value;
  }

 protected:
  const Layout& layout() const { return value_of(raw_).layout; }

  Raw raw_;
};

}  // namespace detail
}  // namespace heed
