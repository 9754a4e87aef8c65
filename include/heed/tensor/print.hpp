// Printing a tensor with the names and sizes of its axes.
#pragma once

#include <ostream>
#include <sstream>
#include <vector>

#include <heed/tensor/tensor.hpp>

namespace heed {
namespace detail {

template <class T>
std::string element_name() {
  if (std::is_same_v<T, bool>) return "bool";
  if (NarrowFloat<T>) return std::is_same_v<T, BFloat16> ? "bfloat16" : "float16";
  if (std::is_integral_v<T>) return (std::is_signed_v<T> ? "int" : "uint") + std::to_string(8 * sizeof(T));
  return std::is_same_v<T, float> ? "float" : std::is_same_v<T, double> ? "double" : "long double";
}

/// As in ", batch=2, (heads=4 head_dim=8)".
inline std::string list_axes(const Shape& shape, const Layout& layout) {
  std::string list;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    list += shape.width(axis) > 1 ? ", (" : ", ";
    for (int i = shape.begin(axis); i < shape.ends[axis]; ++i) {
      if (i > shape.begin(axis)) list += ' ';
      if (!shape.leaves[i].anonymous()) list.append(shape.leaves[i].name).push_back('=');
      list += std::to_string(layout[i].size);
    }
    if (shape.width(axis) > 1) list += ')';
  }
  return list;
}

/// Nested brackets, with the middle of long axes left out of a large tensor. `cell(offset)` gives an element's text.
template <class Cell>
void print_nested(std::string& out, const Layout& layout, int dim, Index offset, const Cell& cell) {
  if (dim == layout.rank()) return void(out += cell(offset));
  constexpr Index most_shown = 1000, edge = 3;
  const Index size = layout[dim].size;
  const int inner = layout.rank() - 1 - dim;
  const std::string gap = inner == 0 ? ", " : "," + std::string(inner > 1 ? 2 : 1, '\n') + std::string(dim + 1, ' ');
  out += '[';
  for (Index i = 0; i < size; ++i) {
    if (i > 0) out += gap;
    if (i == edge && size > 2 * edge && layout.elements() > most_shown) {
      out.append("...").append(gap);
      i = size - edge;
    }
    print_nested(out, layout, dim + 1, offset + i * layout[dim].stride, cell);
  }
  out += ']';
}

template <class T>
std::string printed(const Array<T>& x, const Shape& shape, const std::ostream& style) {
  std::string out = "<" + element_name<T>() + list_axes(shape, x.layout) + (shape.rank() > 0 ? ">\n" : "> ");
  if (x.layout.elements() == 0) return out + "[]";
  std::ostringstream cell;
  cell.flags(style.flags() | std::ios::boolalpha);
  cell.precision(style.precision());
  std::size_t width = 0;
  const auto padded = [&](Index offset) {
    cell.str("");
    cell << static_cast<std::conditional_t<std::is_same_v<T, bool>, bool, decltype(+T())>>(x.base()[offset]);
    width = std::max(width, cell.str().size());
    return std::string(width - cell.str().size(), ' ') + cell.str();
  };
  const Layout layout = merge_factors(x.layout, shape);
  std::string trial;  // to learn the widest cell
  print_nested(trial, layout, 0, layout.offset, padded);
  print_nested(out, layout, 0, layout.offset, padded);
  return out;
}

}  // namespace detail

/// The element type, the axes with their sizes, and the elements at the stream's precision. Of a tensor with more than
/// 1,000 elements it shows three at either end of each axis.
template <AnyTensor X>
std::ostream& operator<<(std::ostream& stream, const X& x) {
  const auto& value = value_of(detail::raw(x));
  return stream << (detail::traced<X> ? "Var" : "Tensor")
                << detail::printed(value.storage->on_host() ? value : detail::on_host(value), X::shape_constant,
                                   stream);
}

}  // namespace heed
