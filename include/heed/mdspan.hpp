// Between tensors and std::mdspan, or any type with its interface, without a copy. Header-only, and needs no C++23.
#pragma once

#include <heed/tensor/tensor.hpp>

namespace heed {

/// Borrows the elements, which must outlive the tensor and its views. Throws ShapeError if the number of axes or a
/// static size differs.
template <AnyAxis... Axes, class Span>
  requires(Span::is_always_strided() && std::is_pointer_v<typename Span::data_handle_type>)
Tensor<typename Span::element_type, Axes...> from_mdspan(const Span& span) {
  static_assert(sizeof(detail::Diagnostic<detail::Inferable<Axes...>>) != 0);
  std::array<Index, Span::rank()> sizes{}, strides{};
  if constexpr (Span::rank() > 0) {
    for (std::size_t i = 0; i < Span::rank(); ++i) sizes[i] = span.extent(i), strides[i] = span.stride(i);
  }
  const detail::Layout layout =
      detail::foreign_layout("from_mdspan", detail::shape_of<Axes...>, Span::rank(), sizes.data(), strides.data());
  auto array = detail::Array<std::remove_const_t<typename Span::element_type>>::over(span.data_handle(), layout);
  array.storage->exposed = true;
  return {detail::Trusted(), std::move(array)};
}

/// A view of `x` as the mdspan `Span`, which must not outlive the elements. Throws ShapeError if its static extents or
/// its layout do not fit; `std::layout_stride` fits any tensor whose elements do not repeat or overlap.
template <class Span, class T, class... Axes>
Span to_mdspan(const Tensor<T, Axes...>& x) {
  static_assert(Span::rank() == sizeof...(Axes),
                "heed: the mdspan has another rank than the tensor; give it an extent for each axis");
  using Mapping = typename Span::mapping_type;
  std::array<typename Span::index_type, Span::rank()> sizes{}, strides{};
  const auto name = [&](std::size_t i) { return x.shape_constant.leaves[x.shape_constant.begin(i)].name; };
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = x.shape()[i];
    strides[i] = std::max<Index>(x.strides()[i], 1);
    const bool fixed = Span::static_extent(i) != std::dynamic_extent;
    detail::expect_size("to_mdspan", name(i), x.shape()[i], fixed ? Span::static_extent(i) : sizes[i]);
  }
  const typename Span::extents_type extents(sizes);
  const Mapping mapping = [&] {
    if constexpr (std::is_constructible_v<Mapping, decltype(extents), decltype(strides)>) {
      return Mapping(extents, strides);
    } else {
      return Mapping(extents);
    }
  }();
  if constexpr (Span::rank() > 0) {
    for (std::size_t i = 0; i < Span::rank() && x.size() > 0; ++i) {
      if (sizes[i] == 1 || static_cast<Index>(mapping.stride(i)) == x.strides()[i]) continue;
      detail::throw_shape_error("to_mdspan", name(i), "has a stride that the layout cannot express; pass a clone()");
    }
  }
  return Span(x.data(), mapping);
}

}  // namespace heed
