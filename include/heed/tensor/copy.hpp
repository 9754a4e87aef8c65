// Copying between layouts.
#pragma once

#include <algorithm>
#include <cstring>

#include <heed/tensor/array.hpp>

namespace heed::detail {

/// Copies levels 0 and 1 in tiles, so that the lines of both sides are used up while they are in cache.
template <class T>
void copy_tiles(const Loop<2>& loop, T* to, const T* from) {
  constexpr Index tile = 16;
  const Loop<2>::Level inner = loop.levels[0];
  const Loop<2>::Level outer = loop.levels[1];
  for (Index i0 = 0; i0 < outer.size; i0 += tile) {
    for (Index j0 = 0; j0 < inner.size; j0 += tile) {
      for (Index i = i0; i < std::min(i0 + tile, outer.size); ++i) {
        for (Index j = j0; j < std::min(j0 + tile, inner.size); ++j) {
          to[i * outer.strides[0] + j * inner.strides[0]] = from[i + j * inner.strides[1]];
        }
      }
    }
  }
}

/// The two have the same sizes and do not overlap.
template <class T>
void copy_into(const Array<T>& to, const Array<T>& from) {
  Loop<2> loop({&to.layout, &from.layout});
  const Loop<2>::Level inner = loop.levels[0];
  if (inner.strides[0] == 1 && inner.strides[1] == 1) {
    loop.outer(1, [&](const auto& at) { std::memcpy(to.base() + at[0], from.base() + at[1], inner.size * sizeof(T)); });
    return;
  }
  for (int level = 1; level < loop.levels.count; ++level) {
    if (loop.levels[level].strides[1] != 1) continue;
    std::swap(loop.levels[1], loop.levels[level]);
    loop.outer(2, [&](const auto& at) { copy_tiles(loop, to.base() + at[0], from.base() + at[1]); });
    return;
  }
  for_each_element([](T& y, T x) { y = x; }, to, from);
}

/// A row-major copy.
template <class T>
Array<T> copied(const Array<T>& x) {
  auto result = Array<T>::uninitialised(x.sizes());
  copy_into(result, x);
  return result;
}

/// `x` itself if it is row-major, or else a copy.
template <class Raw>
Raw dense(const Raw& x) {
  return laid_out(x, [](const Layout& layout) { return layout.row_major(); }) ? x : copied(x);
}

template <class To, class From>
Array<To> converted(const Array<From>& x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else {
    return map_elements([](From value) { return static_cast<To>(value); }, x);
  }
}

}  // namespace heed::detail
