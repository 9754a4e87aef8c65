// Sizes and strides at run time. Each factor of a merged axis is a dimension of its own here.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>

#include <heed/backend/index.hpp>
#include <heed/error.hpp>

namespace heed::detail {

[[gnu::cold]] inline std::string quoted(std::string_view axis) {
  return axis.empty() ? "without a name" : "'" + std::string(axis) + "'";
}

[[noreturn, gnu::cold]] inline void throw_shape_error(std::string_view operation, std::string_view axis,
                                                      const std::string& fault) {
  throw ShapeError(std::string(operation) + ": axis " + quoted(axis) + " " + fault);
}

[[noreturn, gnu::cold]] inline void throw_no_position(std::string_view operation, std::string_view axis, Index size,
                                                      Index position) {
  throw_shape_error(operation, axis,
                    "has size " + std::to_string(size) + ", and so no position " + std::to_string(position));
}

inline constexpr int max_rank = 16;

/// A list of at most `max_rank` values that works at compile time.
template <class T, int Capacity = max_rank>
struct InplaceVector {
  int count = 0;
  T items[Capacity];

  // Written out because g++ 12 mishandles an array's default initialiser in constant expressions.
  constexpr InplaceVector() {
    for (T& item : items) item = T();
  }

  constexpr void push(const T& item) { items[count++] = item; }
  constexpr bool full() const { return count == Capacity; }
  constexpr T& operator[](int i) { return items[i]; }
  constexpr const T& operator[](int i) const { return items[i]; }
  constexpr T* begin() { return items; }
  constexpr T* end() { return items + count; }
  constexpr const T* begin() const { return items; }
  constexpr const T* end() const { return items + count; }
  /// The position of `item`, or -1.
  constexpr int find(const T& item) const {
    for (int i = 0; i < count; ++i) {
      if (items[i] == item) return i;
    }
    return -1;
  }
};

using Sizes = InplaceVector<Index>;
/// Dimensions by number; -1 stands for one that is not there.
using Dims = InplaceVector<int>;

struct Dim {
  Index size = 1;
  Index stride = 0;
};

struct Layout : InplaceVector<Dim> {
  Index offset = 0;

  int rank() const { return count; }

  Sizes sizes() const {
    Sizes all;
    for (const Dim& dim : *this) all.push(dim.size);
    return all;
  }

  Index elements(int first, int last) const {
    Index product = 1;
    for (int i = first; i < last; ++i) product *= items[i].size;
    return product;
  }
  Index elements() const { return elements(0, count); }

  /// Whether one stride can step through dimensions `[first, last)`.
  bool mergeable(int first, int last) const {
    const Dim* inner = nullptr;
    for (int i = last - 1; i >= first; --i) {
      if (items[i].size == 1) continue;
      if (inner != nullptr && items[i].stride != inner->stride * inner->size) return elements() == 0;
      inner = &items[i];
    }
    return true;
  }

  /// Mergeable dimensions `[first, last)` as one.
  Dim merged(int first, int last) const {
    int inner = last - 1;
    while (inner >= first && items[inner].size == 1) --inner;
    return {elements(first, last), inner >= first ? items[inner].stride : 1};
  }

  bool row_major() const { return mergeable(0, count) && merged(0, count).stride == 1; }

  /// Whether the elements fill a block of memory, in any order of the dimensions. For a layout that does not overlap.
  bool gapless() const {
    Index span = 1;
    for (const Dim& dim : *this) {
      if (dim.size > 1 && dim.stride < 0) return false;
      span += (dim.size - 1) * dim.stride;
    }
    return span == elements();
  }

  /// For a layout of the same sizes.
  bool same_strides(const Layout& other) const {
    return std::equal(begin(), end(), other.begin(), [](Dim a, Dim b) { return a.size == 1 || a.stride == b.stride; });
  }

  /// Whether several positions share an element.
  bool repeats() const {
    return elements() > 0 && std::any_of(begin(), end(), [](Dim dim) { return dim.size > 1 && dim.stride == 0; });
  }

  /// Dimension `i` of the result is `dims[i]` of this, or has size 1.
  Layout select(const Dims& dims) const {
    Layout result;
    result.offset = offset;
    for (const int dim : dims) result.push(dim < 0 ? Dim{} : items[dim]);
    return result;
  }

  /// Like `select`, but absent dimensions repeat up to `sizes`.
  Layout broadcast(const Dims& dims, const Sizes& sizes) const {
    Layout result = select(dims);
    for (int i = 0; i < dims.count; ++i) result[i].size = sizes[i];
    return result;
  }

  Layout narrow(int dim, Index start, Index size) const {
    Layout result = *this;
    if (size > 0 && elements() > 0) result.offset += start * items[dim].stride;
    result[dim].size = size;
    return result;
  }

  /// Every `step`-th position of a dimension, from the first on.
  Layout every(int dim, Index step) const {
    Layout result = *this;
    if (items[dim].size > 0) result[dim].size = (items[dim].size - 1) / step + 1;
    if (result[dim].size > 1) result[dim].stride *= step;
    return result;
  }

  /// A dimension from its end. Its stride is negative, which no tensor's may be.
  Layout reversed(int dim) const {
    Layout result = *this;
    if (elements() > 0) result.offset += (items[dim].size - 1) * items[dim].stride;
    result[dim].stride = -items[dim].stride;
    return result;
  }

  Layout without(int dim) const {
    Layout result = *this;
    std::copy(begin() + dim + 1, end(), result.begin() + dim);
    --result.count;
    return result;
  }
};

inline Layout row_major(const Sizes& sizes) {
  Layout layout;
  layout.count = sizes.count;
  Index stride = 1;
  for (int i = sizes.count - 1; i >= 0; --i) {
    layout[i] = {sizes[i], stride};
    if (__builtin_mul_overflow(stride, std::max<Index>(sizes[i], 1), &stride) || stride > (Index{1} << 56)) {
      throw ShapeError("a tensor cannot have more than 2^56 elements");
    }
  }
  return layout;
}

/// A layout without gaps whose dimensions lie in the same order in memory.
inline Layout dense_like(const Layout& model) {
  Layout layout = row_major(model.sizes());
  if (model.row_major()) return layout;
  for (int i = 0; i < model.rank(); ++i) {
    layout[i].stride = 1;
    for (int j = 0; j < model.rank(); ++j) {
      const bool inside = model[j].stride == model[i].stride ? j > i : model[j].stride < model[i].stride;
      if (inside) layout[i].stride *= std::max<Index>(model[j].size, 1);
    }
  }
  return layout;
}

/// 0, 1, ... `rank - 1`, with `dim` moved to the end.
inline Dims with_last(int rank, int dim) {
  Dims dims;
  for (int i = 0; i < rank; ++i) {
    if (i != dim) dims.push(i);
  }
  dims.push(dim);
  return dims;
}

inline Dims inverse(const Dims& permutation) {
  Dims dims = permutation;
  for (int i = 0; i < dims.count; ++i) dims[permutation[i]] = i;
  return dims;
}

}  // namespace heed::detail
