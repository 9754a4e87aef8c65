// Picking positions along an axis.
#pragma once

#include <vector>

#include <heed/tensor/tensor.hpp>

namespace heed {
namespace detail {

/// `X` with the plain axis `A` replaced by `With...`.
template <class X, class A, class... With>
struct Replaced {
  static constexpr Selection plan = [] {
    const Shape& in = X::shape_constant;
    Selection selection = select_axes(in, shape_of<A>, Factors::refused);
    if (selection.fault) return selection;
    const int axis = in.axis_of(selection.chosen[0]);
    selection.out = {};
    selection.out.add_axes(in, 0, axis);
    selection.out.add_axes(shape_of<With...>, 0, sizeof...(With));
    selection.out.add_axes(in, axis + 1, in.rank());
    selection.fault = selection.out.fault();
    return selection;
  }();
};

template <PlainAxis A>
using Dynamic = Axis<Name<A::name.size() + 1>(A::name)>;

struct Pick {
  template <class T>
  void operator()(T& picked, T source) const {
    picked = source;
  }
};

/// Calls `visit(picked, source)` with each element of `taken` and the element of `x` that `select` copies it from.
template <class T, class Visit>
void for_each_taken(const Array<T>& taken, const Array<T>& x, int dim, const Array<Index>& positions,
                    const Visit& visit) {
  Layout slots = taken.layout;  // of the positions' dimensions within `taken`
  Layout rest = taken.layout;
  slots.count = 0;
  slots.offset = 0;
  for (int i = 0; i < positions.layout.rank(); ++i) {
    slots.push(taken.layout[dim + i]);
    rest = rest.without(dim);
  }
  const Layout source = x.layout.without(dim);
  const Loop<2> slice({&rest, &source});
  const Loop<2>::Level inner = slice.levels[0];
  const Loop<2> places({&slots, &positions.layout});
  if (const Index stride = x.layout[dim].stride; stride < inner.strides[1]) {
    // The positions count along the source's fastest dimension, so they get the inner loop.
    return slice.outer(0, [&](const auto& at) {
      places.outer(1, [&](const auto& slot) {
        const auto [size, steps] = places.levels[0];
        T *to = taken.base() + at[0] + slot[0], *from = x.base() + at[1];
        const Index* position = positions.base() + slot[1];
        for (Index i = 0; i < size; ++i) {
          if (i % 16 == 0) prefetch(from, inner.strides[1] + i);
          visit(to[i * steps[0]], from[position[i * steps[1]] * stride]);
        }
      });
    });
  }
  places.outer(0, [&](const auto& slot) {
    T* to = taken.base() + slot[0];
    T* from = x.base() + positions.base()[slot[1]] * x.layout[dim].stride;
    slice.outer(1, [&](const auto& at) {
      if (std::is_same_v<Visit, Pick> && inner.strides == Loop<2>::Offsets{1, 1}) {
        return copy_bytes(reinterpret_cast<char*>(to + at[0]), reinterpret_cast<char*>(from + at[1]),
                          inner.size * sizeof(T));
      }
      visit_run(visit, inner.size, Run<T>{to + at[0], inner.strides[0]}, Run<T>{from + at[1], inner.strides[1]});
    });
  });
}

template <class T>
Array<T> taken(const Array<T>& x, int dim, const Array<Index>& positions) {
  Sizes sizes;
  for (int i = 0; i < x.layout.rank(); ++i) {
    if (i != dim) sizes.push(x.layout[i].size);
    for (int j = 0; i == dim && j < positions.layout.rank(); ++j) sizes.push(positions.layout[j].size);
  }
  Layout layout = row_major(sizes);
  if (positions.layout.rank() == 1 && !x.layout.repeats()) {
    for (int i = 0; i < sizes.count; ++i) layout[i].stride = x.layout[i].stride;
    layout = x.layout.row_major() ? row_major(sizes) : dense_like(layout);
  }
  auto result = Array<T>::laid_out_as(layout);
  for_each_taken(result, x, dim, positions, Pick());
  return result;
}

template <class T>
inline constexpr bool counts = std::is_integral_v<T> && !std::is_same_v<const T, const bool>;

/// Positions as a private copy, checked against the size of their axis.
template <class Integer>
Array<Index> checked_positions(const Array<Integer>& positions, std::string_view operation, std::string_view axis,
                               Index size) {
  return map_elements(
      [=](Integer given) {
        const auto position = static_cast<Index>(given);
        expect_position(operation, axis, size, position);
        return position;
      },
      positions);
}

}  // namespace detail

template <PlainAxis... Axes, AnyTensor X>
auto at(const X& x, detail::Position<Axes>... positions) {
  return x.template at<Axes...>(positions...);
}

/// A view of every `step`-th position from `first` up to but not including `last`.
template <PlainAxis A, AnyTensor X>
auto slice(const X& x, detail::Position<A> first, detail::Position<A> last, detail::Position<A> step = 1) {
  using Check = detail::Replaced<X, A, detail::Dynamic<A>>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    detail::expect_range("slice", A::name, x.template size<A>(), first.value, last.value);
    detail::expect_at_least("slice", A::name, "a step", 1, step.value);
    return detail::wrap<Check, X::read_only>(relaid(detail::raw(x), [&](const detail::Layout& layout) {
      return layout.narrow(Check::plan.chosen[0], first.value, last.value - first.value)
          .every(Check::plan.chosen[0], step.value);
    }));
  }
}

/// A view for each position of an axis: an array if its size is static, here or in the tensor, and else a vector.
template <PlainAxis A, AnyTensor X>
auto unbind(const X& x) {
  using Check = detail::Without<X, detail::Factors::refused, A>;
  if constexpr (detail::fails<Check>) {
    const auto refused = detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
    return std::vector<std::remove_const_t<decltype(refused)>>{refused};
  } else {
    constexpr Index count = std::max(A::static_size, X::shape_constant.leaves[Check::plan.chosen[0]].size);
    if constexpr (count == dynamic) {
      std::vector<decltype(x.template at<A>(0))> views;
      views.reserve(x.template size<A>());
      for (Index i = 0; i < x.template size<A>(); ++i) views.push_back(x.template at<A>(i));
      return views;
    } else {
      detail::expect_size("unbind", A::name, count, x.template size<A>());
      return [&]<Index... I>(std::integer_sequence<Index, I...>) {
        return std::array<decltype(x.template at<A>(0)), count>{x.template at<A>(I)...};
      }(std::make_integer_sequence<Index, count>());
    }
  }
}

/// Looks up positions along `A`, whose place in the result is taken by the axes of `positions`.
template <PlainAxis A, AnyTensor X, class Integer, class... Axes>
auto select(const X& x, const Tensor<Integer, Axes...>& positions) {
  static_assert(sizeof(detail::Require<detail::counts<Integer>, detail::positions_are_not_integers, Integer>) != 0);
  using Check = detail::Replaced<X, A, Axes...>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    const auto checked = detail::checked_positions(detail::raw(positions), "select", A::name, x.template size<A>());
    return detail::wrap<Check>(taken(detail::raw(x), Check::plan.chosen[0], checked));
  }
}

/// A view of the elements whose positions on the two axes are equal. It keeps `A` and lacks `B`.
template <PlainAxis A, PlainAxis B, AnyTensor X>
auto diagonal(const X& x) {
  using Both = detail::Without<X, detail::Factors::refused, A, B>;
  if constexpr (detail::fails<Both>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Both>));
  } else {
    detail::expect_size("diagonal", B::name, x.template size<B>(), x.template size<A>());
    using Check = detail::Without<X, detail::Factors::refused, B>;
    return detail::wrap<Check, X::read_only>(relaid(detail::raw(x), [](detail::Layout layout) {
      layout[Both::plan.chosen[0]].stride += layout[Both::plan.chosen[1]].stride;
      return layout.without(Both::plan.chosen[1]);
    }));
  }
}

/// Explains a bare number in the place of the axis.
template <class T = Index, detail::Scalar Number>
auto arange(Number) {
  return detail::refuse<Tensor<T>>(sizeof(detail::size_is_a_number<Number>));
}

/// 0, 1, 2 and so on along an axis.
template <class T = Index, PlainAxis A>
Tensor<T, A> arange(A axis) {
  auto array = detail::Array<T>::uninitialised(detail::sizes_of(axis));
  for (Index i = 0; i < axis.size(); ++i) array.data()[i] = static_cast<T>(i);
  return {detail::Trusted(), std::move(array)};
}

}  // namespace heed
