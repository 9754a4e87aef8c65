// Between untyped arrays and xtensor.
#pragma once

#include <heed/backend/xtensor.hpp>
#include <heed/tensor/array.hpp>
#include <heed/tensor/shape.hpp>

namespace heed::detail {

/// An xtensor view that shares in the ownership of the storage. `Element` is `T` or `const T`.
template <class Element, std::size_t Rank, class T>
auto xtensor_view(const Array<T>& array, const Shape& shape) {
  const Layout layout = merge_factors(array.layout, shape);
  std::array<std::size_t, Rank> sizes{};
  std::array<std::ptrdiff_t, Rank> strides{};
  std::size_t span = layout.elements() > 0 ? 1 : 0;
  for (int i = 0; i < layout.rank() && i < static_cast<int>(Rank); ++i) {
    sizes[i] = layout[i].size;
    strides[i] = layout[i].size == 1 ? 0 : layout[i].stride;  // as xtensor's broadcasting expects
    if (span > 0) span += (layout[i].size - 1) * layout[i].stride;
  }
  using Buffer = xt::xbuffer_adaptor<Element*, xt::smart_ownership, std::shared_ptr<Storage>>;
  xt::xtensor_adaptor<Buffer, 1> flat(Buffer(static_cast<Element*>(array.data()), span, array.storage),
                                      std::array{span});
  return xt::strided_view(std::move(flat), std::move(sizes), std::move(strides), 0,
                          xt::layout_type::dynamic);  // NOLINT(performance-move-const-arg)
}

/// Whether one size for each axis is enough to give every factor's.
constexpr Fault check_inferable(const Shape& shape) {
  for (int i = 0; i < shape.leaves.count; ++i) {
    for (int j = 0; j < i; ++j) {
      if (shape.axis_of(i) == shape.axis_of(j) && shape.leaves[i].size == dynamic && shape.leaves[j].size == dynamic) {
        return broke<factor_sizes_are_unknown>(shape.leaves[j], shape.leaves[i]);
      }
    }
  }
  return {};
}

template <class... Axes>
struct Inferable {
  static constexpr Plan plan{check_inferable(shape_of<Axes...>)};
};

/// The inverse of `merge_factors`, checking static sizes.
inline Layout split_factors(const Layout& whole, const Shape& shape, std::string_view operation) {
  Layout layout;
  layout.count = shape.leaves.count;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    Index known = 1;
    for (int i = shape.begin(axis); i < shape.ends[axis]; ++i) known *= std::abs(shape.leaves[i].size);
    Index stride = whole[axis].stride;
    for (int i = shape.ends[axis] - 1; i >= shape.begin(axis); stride *= layout[i--].size) {
      const Index size = shape.leaves[i].size;
      layout[i] = {size != dynamic ? size : whole[axis].size / std::max<Index>(known, 1), stride};
    }
    expect_size(operation, shape.leaves[shape.begin(axis)].name, layout.elements(shape.begin(axis), shape.ends[axis]),
                whole[axis].size);
  }
  return layout;
}

/// The layout of another library's array, which has a dimension for each axis. Without strides it is row-major.
inline Layout foreign_layout(std::string_view operation, const Shape& shape, int rank, const Index* sizes,
                             const Index* strides) {
  if (rank != shape.rank()) {
    throw ShapeError(std::string(operation) + ": the tensor has " + std::to_string(shape.rank()) +
                     " axes, and the source " + std::to_string(rank));
  }
  const auto name = [&](int axis) { return shape.leaves[shape.begin(axis)].name; };
  Sizes all;
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] < 0) throw_shape_error(operation, name(axis), "cannot have size " + std::to_string(sizes[axis]));
    all.push(sizes[axis]);
  }
  Layout layout = row_major(all);
  for (int axis = 0; axis < rank && strides != nullptr; ++axis) {
    if (sizes[axis] > 1) layout[axis].stride = strides[axis];
    if (layout[axis].stride < 0) throw_shape_error(operation, name(axis), "runs backwards; pass a copy");
  }
  return split_factors(layout, shape, operation);
}

template <class Expression>
Sizes xtensor_sizes(const Expression& expression, const Shape& shape, std::string_view operation) {
  if (static_cast<int>(expression.dimension()) != shape.rank()) {
    throw ShapeError(std::string(operation) + ": the tensor has " + std::to_string(shape.rank()) +
                     " axes, and the xtensor " + std::to_string(expression.dimension()));
  }
  Sizes sizes;
  for (const auto size : expression.shape()) sizes.push(static_cast<Index>(size));
  return sizes;
}

template <class T, class Expression>
Array<T> copy_from_xtensor(const Expression& expression, const Shape& shape) {
  auto array = Array<T>::written(xtensor_sizes(expression, shape, "from"), [&](T* to) {
    if (expression.size() == 0) return;
    std::transform(expression.template cbegin<xt::layout_type::row_major>(),
                   expression.template cend<xt::layout_type::row_major>(), to,
                   [](auto value) { return static_cast<T>(value); });
  });
  array.layout = split_factors(array.layout, shape, "from");
  return array;
}

template <class Container>
Layout layout_of_xtensor(const Container& container, const Shape& shape) {
  Layout layout = row_major(xtensor_sizes(container, shape, "borrow"));
  for (int i = 0; i < layout.rank(); ++i) {
    layout[i].stride = static_cast<Index>(container.strides()[i]);
    if (layout[i].stride < 0)
      throw_shape_error("borrow", shape.leaves[shape.begin(i)].name, "runs backwards; use from, which copies");
  }
  return split_factors(layout, shape, "borrow");
}

}  // namespace heed::detail
