// The portable kernels that fill an array, and copy between layouts.
#pragma once

#include <algorithm>
#include <cstring>

#include <heed/backend/portable/loop.hpp>
#include <heed/backend/portable/strips.hpp>

namespace heed::detail {

/// Like memcpy, without the cost of a call for a few bytes. The last piece may overlap the one before.
inline void copy_bytes(char* to, const char* from, Index count) {
  const auto in_pieces = [&](auto piece) {
    for (Index at = 0; at < count - piece; at += piece) std::memcpy(to + at, from + at, piece);
    std::memcpy(to + count - piece, from + count - piece, piece);
  };
  if (count > 64 || count < 4) return void(std::memcpy(to, from, count));
  if (count >= 16) return in_pieces(std::integral_constant<Index, 16>());
  if (count >= 8) return in_pieces(std::integral_constant<Index, 8>());
  in_pieces(std::integral_constant<Index, 4>());
}

inline constexpr Index tile_side = 16;

/// Calls `visit(first0, count0, first1, count1)` for tiles that cover two levels, so that the cache lines of both sides
/// of a copy are used up while they are at hand. Where one level is short, tiles are long along the other.
template <class Visit>
void for_each_tile(Index size0, Index size1, const Visit& visit) {
  const Index side0 = size1 < tile_side ? 8 * tile_side : tile_side;
  const Index side1 = size0 < tile_side ? 8 * tile_side : tile_side;
  for (Index j = 0; j < size1; j += side1) {
    for (Index i = 0; i < size0; i += side0) visit(i, std::min(side0, size0 - i), j, std::min(side1, size1 - j));
  }
}

template <class T>
void copy_line(T* to, Index to_stride, const T* from, Index from_stride, Index count) {
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
}

/// Transposes a whole tile of 4-byte elements. Each row of either side is touched once, as rows that lie a power of two
/// apart would drive each other out of the cache.
template <class T>
void transpose_tile(T* to, Index to_stride, const T* from, Index from_stride) {
  using Four [[gnu::vector_size(16)]] = std::uint32_t;
  Four turned[tile_side][tile_side / 4];
  for (Index i = 0; i < tile_side; i += 4) {
    for (Index j = 0; j < tile_side; j += 4) {
      const auto row = [&](Index k) {
        Four four;
        std::memcpy(&four, from + (i + k) * from_stride + j, sizeof four);
        return four;
      };
      const auto low = [](Four a, Four b) { return Four{a[0], b[0], a[1], b[1]}; };
      const auto high = [](Four a, Four b) { return Four{a[2], b[2], a[3], b[3]}; };
      turned[j][i / 4] = low(low(row(0), row(2)), low(row(1), row(3)));
      turned[j + 1][i / 4] = high(low(row(0), row(2)), low(row(1), row(3)));
      turned[j + 2][i / 4] = low(high(row(0), row(2)), high(row(1), row(3)));
      turned[j + 3][i / 4] = high(high(row(0), row(2)), high(row(1), row(3)));
    }
  }
  for (Index j = 0; j < tile_side; ++j) {
    std::memcpy(to + j * to_stride, turned[j], sizeof turned[j]);
    // The processor does not foresee the next tile.
    prefetch(to, j * to_stride + 2 * tile_side);
    prefetch(from, (j + tile_side) * from_stride);
  }
}

/// Copies levels 0 and 1, of which the source runs along the second.
template <class T>
void copy_transposed(const Loop<2>& loop, T* to, const T* from) {
  const Index to0 = loop.levels[0].strides[0], from0 = loop.levels[0].strides[1];
  const Index to1 = loop.levels[1].strides[0];
  const auto copy_tile = [=](Index i0, Index count0, Index j0, Index count1) {
    T* target = to + i0 * to0 + j0 * to1;
    const T* source = from + i0 * from0 + j0;
    if constexpr (sizeof(T) == 4) {
      if (to0 == 1 && count0 == tile_side && count1 == tile_side) return transpose_tile(target, to1, source, from0);
    }
    if (count0 >= count1) {
      for (Index j = 0; j < count1; ++j) copy_line(target + j * to1, to0, source + j, from0, count0);
    } else {
      for (Index i = 0; i < count0; ++i) copy_line(target + i * to0, to1, source + i * from0, Index{1}, count1);
    }
  };
  for_each_tile(loop.levels[0].size, loop.levels[1].size, copy_tile);
}

/// Copies levels 0 to 2, of which both sides run along the first.
template <class T>
void copy_runs(const Loop<2>& loop, T* to, const T* from) {
  const Index bytes = loop.levels[0].size * static_cast<Index>(sizeof(T));
  const Loop<2>::Level inner = loop.levels[1], outer = loop.levels[2];
  for_each_tile(inner.size, outer.size, [=](Index i0, Index count0, Index j0, Index count1) {
    for (Index j = j0; j < j0 + count1; ++j) {
      for (Index i = i0; i < i0 + count0; ++i) {
        copy_bytes(reinterpret_cast<char*>(to + i * inner.strides[0] + j * outer.strides[0]),
                   reinterpret_cast<const char*>(from + i * inner.strides[1] + j * outer.strides[1]), bytes);
      }
    }
  });
}

template <class T>
void copy_share(Loop<2> loop, T* to, const T* from) {
  const Loop<2>::Level inner = loop.levels[0];
  if (inner.strides[0] == 1 && inner.strides[1] == 1) {
    while (loop.levels.count < 3) loop.levels.push({});
    return loop.outer(3, [&](const auto& at) { copy_runs(loop, to + at[0], from + at[1]); });
  }
  if (inner.strides[0] == 1 && inner.strides[1] == 0 && inner.size >= tile_side) {
    return loop.outer(1, [&](const auto& at) {
      visit_run([value = from[at[1]]](T& y) { y = value; }, inner.size, Run<T>{to + at[0], 1});
    });
  }
  for (int level = 1; level < loop.levels.count; ++level) {
    if (loop.levels[level].strides[1] != 1) continue;
    std::swap(loop.levels[1], loop.levels[level]);
    return loop.outer(2, [&](const auto& at) { copy_transposed(loop, to + at[0], from + at[1]); });
  }
  loop.outer(
      1, [&](const auto& at) { copy_line(to + at[0], inner.strides[0], from + at[1], inner.strides[1], inner.size); });
}

template <class T>
[[gnu::noinline]] void copy_on_host(const Copy& job) {
  Loop<2>({job.y.layout, job.x.layout}).in_shares([&](const Loop<2>& share) {
    copy_share(share, job.y.as<T>(), job.x.as<const T>());
  });
}

template <class T>
void fill_on_host(const Fill& job) {
  T value;
  std::memcpy(&value, job.value, sizeof value);
  const auto write = [value](T& element) { element = value; };
  if (!job.y.layout->row_major()) return for_each_element<T>(write, job.y);
  const Index count = job.y.layout->elements();
  if (count > 64 && value == T() && !std::signbit(value))
    return void(std::memset(job.y.first<T>(), 0, count * sizeof(T)));
  visit_run(write, count, Run<T>{job.y.first<T>(), 1});
}

}  // namespace heed::detail
