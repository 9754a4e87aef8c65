// Picking positions along an axis.
#pragma once

#include <vector>

#include <heed/backend/portable/lookup.hpp>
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

/// How a look-up lines up its operands.
struct Indexing {
  int dim = 0;                 ///< the dimension of the source that the positions count along
  std::string_view axis{};     ///< its name
  Dims source{}, positions{};  ///< the dimension of each for each dimension of the result, or -1
};

/// That of `select`: the dimensions of the positions take the place of `dim`.
inline Indexing selecting(std::string_view axis, int dim, int source_rank, int positions_rank) {
  Indexing plan{dim, axis};
  for (int i = 0; i < source_rank - 1 + positions_rank; ++i) {
    const bool of_positions = i >= dim && i < dim + positions_rank;
    plan.source.push(of_positions ? -1 : i < dim ? i : i - positions_rank + 1);
    plan.positions.push(of_positions ? i - dim : -1);
  }
  return plan;
}

template <class Job, class T>
void launch_lookup(std::string_view operation, const Array<T>& picked, const Array<T>& table,
                   const Array<Index>& positions, const Indexing& plan, void (*on_host)(const Job&)) {
  const Dim along = table.layout[plan.dim];
  const Layout in_table = table.layout.broadcast(plan.source, picked.sizes());
  const Layout in_positions = positions.layout.broadcast(plan.positions, picked.sizes());
  launch(Job{{picked.ref(),
              {table.storage->address(), &in_table, element_type<T>},
              {positions.storage->address(), &in_positions, element_type<Index>},
              along.stride,
              {operation, plan.axis, along.size}},
             on_host});
}

/// Adds each element of `picked` to that of `table` which a look-up would read for it.
template <class T>
[[gnu::noinline]] void scatter_into(const Array<T>& table, const Array<Index>& positions, const Array<T>& picked,
                                    const Indexing& plan, std::string_view operation = "scatter_add") {
  launch_lookup(operation, picked, table, positions, plan, scatter_add_on_host<T>);
}

/// `positions` is row-major.
template <class T>
[[gnu::noinline]] Array<T> taken(const Array<T>& x, const Array<Index>& positions, const Indexing& plan) {
  Sizes sizes;
  for (int i = 0; i < plan.source.count; ++i)
    sizes.push(plan.source[i] >= 0 ? x.layout[plan.source[i]].size : positions.layout[plan.positions[i]].size);
  Layout layout = row_major(sizes);
  if (positions.layout.rank() == 1 && !x.layout.repeats() && !x.layout.row_major()) {
    for (int i = 0; i < sizes.count; ++i) layout[i].stride = x.layout[i].stride;
    layout = dense_like(layout);
  }
  auto result = Array<T>::laid_out_as(layout);
  if constexpr (std::is_same_v<T, float>) {
    if (const PackedMatrix* packed = plan.dim == 0 ? packed_format(x) : nullptr) {
      launch(Unpack{packed,
                    positions.layout.elements(),
                    positions.address(),
                    result.address(),
                    {"select", plan.axis, packed->outputs}});
      return result;
    }
  }
  launch_lookup("select", result, x, positions, plan, gather_on_host<T>);
  return result;
}

template <class T>
inline constexpr bool counts = std::is_integral_v<T> && !std::is_same_v<const T, const bool>;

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
    // The backward pass needs positions that nothing else can change.
    const auto own = detail::converted_copy<Index>(detail::raw(positions));
    const auto plan =
        detail::selecting(A::name, Check::plan.chosen[0], X::shape_constant.leaves.count, own.layout.rank());
    return detail::wrap<Check>(taken(detail::raw(x), own, plan));
  }
}

/// The positions at which a mask is true. Their number is a size, so this waits for the device.
template <class Bool, PlainAxis A>
  requires std::is_same_v<const Bool, const bool>
Tensor<Index, detail::Dynamic<A>> nonzero(const Tensor<Bool, A>& mask) {
  const std::vector<bool> kept = mask.to_vector();
  std::vector<Index> positions;
  for (Index i = 0; i < mask.size(); ++i) {
    if (kept[i]) positions.push_back(i);
  }
  return Tensor<Index, detail::Dynamic<A>>::from(positions, detail::Dynamic<A>(std::ssize(positions)));
}

/// What `x` has where the mask is true, along the mask's one axis.
template <AnyTensor X, class Bool, PlainAxis A>
  requires std::is_same_v<const Bool, const bool>
auto masked_select(const X& x, const Tensor<Bool, A>& mask) {
  detail::expect_size("masked_select", A::name, x.template size<A>(), mask.size());
  return select<A>(x, nonzero(mask));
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
  const auto count = [&](T* to) {
    for (Index i = 0; i < axis.size(); ++i) to[i] = static_cast<T>(i);
  };
  return {detail::Trusted(), detail::Array<T>::written(detail::sizes_of(axis), count)};
}

}  // namespace heed
