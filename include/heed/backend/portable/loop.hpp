// Walking through several layouts of the same sizes at once.
#pragma once

#include <array>
#include <cstdlib>

#include <heed/backend/device.hpp>

namespace heed::detail {

/// Fewer elements than this take longer to hand to another thread than to do.
inline constexpr Index least_share = 64 * 1024;

/// Calls `work(first, count)` on ranges that cover `total` items of `elements` each, in multiples of `step`.
template <class Work>
void in_ranges(Index total, Index elements, Index step, const Work& work) {
  const Index ranges = active_device != nullptr ? std::min<Index>(total * elements / least_share, 16) : 1;
  const Index size = ranges < 2 ? total : (total / ranges / step + 1) * step;
  const auto task = [&](Index i) __attribute__((noinline)) { work(i * size, std::min(size, total - i * size)); };
  if (size >= total) return task(0);
  parallel_for((total + size - 1) / size, task);
}

/// The dimensions, innermost first in the memory order of the first layout, with neighbours fused where all allow it.
template <std::size_t N>
struct Loop {
  using Offsets = std::array<Index, N>;
  struct Level {
    Index size = 1;
    Offsets strides{};
  };
  InplaceVector<Level> levels;
  Offsets start{};

  explicit Loop(const std::array<const Layout*, N>& layouts) {
    InplaceVector<Level> sorted;
    for (int dim = layouts[0]->rank() - 1; dim >= 0; --dim) {
      Level level{(*layouts[0])[dim].size};
      if (level.size == 1) continue;
      for (std::size_t i = 0; i < N; ++i) level.strides[i] = (*layouts[i])[dim].stride;
      int slot = sorted.count++;
      for (; slot > 0 && std::abs(sorted[slot - 1].strides[0]) > std::abs(level.strides[0]); --slot)
        sorted[slot] = sorted[slot - 1];
      sorted[slot] = level;
    }
    for (const Level& level : sorted) {
      if (levels.count > 0 && continues(levels[levels.count - 1], level)) {
        levels[levels.count - 1].size *= level.size;
      } else {
        levels.push(level);
      }
    }
    if (levels.count == 0) levels.push({});
    for (std::size_t i = 0; i < N; ++i) start[i] = layouts[i]->offset;
  }

  /// Calls `visit(offsets)` for each position of the levels from `first` outwards.
  template <class Visit>
  void outer(int first, const Visit& visit) const {
    for (const Level& level : levels) {
      if (level.size == 0) return;
    }
    std::array<Index, max_rank> position{};
    for (Offsets offsets = start;;) {
      visit(offsets);
      int at = first;
      for (; at < levels.count && ++position[at] == levels[at].size; ++at) {
        position[at] = 0;
        for (std::size_t i = 0; i < N; ++i) offsets[i] -= (levels[at].size - 1) * levels[at].strides[i];
      }
      if (at >= levels.count) return;
      for (std::size_t i = 0; i < N; ++i) offsets[i] += levels[at].strides[i];
    }
  }

  /// Calls `work(share)` with loops that together make this one, cut along the outermost level. Under a Runtime, those
  /// of a large loop go to the threads that are free.
  template <class Work>
  void in_shares(const Work& work) const {
    const int last = levels.count - 1;
    Index inner = 1;
    for (int i = 0; i < last; ++i) inner *= levels[i].size;
    // Steps of 16 keep blocks and tiles whole.
    in_ranges(levels[last].size, inner, last < 2 ? 16 : 1, [&](Index first, Index count) {
      if (count == levels[last].size) return work(*this);
      Loop share = *this;
      share.levels[last].size = count;
      for (std::size_t i = 0; i < N; ++i) share.start[i] += first * levels[last].strides[i];
      work(share);
    });
  }

 private:
  static bool continues(const Level& inner, const Level& outer) {
    for (std::size_t i = 0; i < N; ++i) {
      if (outer.strides[i] != inner.strides[i] * inner.size) return false;
    }
    return true;
  }
};

template <class T>
struct Run {
  T* data;
  Index stride;
};

template <class Visit, class... T>
void visit_run(Visit visit, Index size, Run<T>... runs) {
  Index i = 0;
  if ((true && ... && (runs.stride == 1))) {
    // Whole blocks of independent elements vectorise at -O2 already.
    for (constexpr Index block = 8; i + block <= size; i += block) {
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (Index j = 0; j < block; ++j) visit(runs.data[i + j]...);
    }
  }
  for (; i < size; ++i) visit(runs.data[i * runs.stride]...);
}

/// Calls `visit` with corresponding elements, of the types `T`, of arrays of the same sizes. It keeps the memory order
/// of the first.
template <class... T, class Visit>
void for_each_element(const Visit& visit, const std::conditional_t<true, ArrayRef, T>&... arrays) {
  const Loop<sizeof...(T)> loop({arrays.layout...});
  const Index size = loop.levels[0].size;
  const auto strides = loop.levels[0].strides;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    loop.outer(1, [&](const auto& offsets) {
      visit_run(visit, size, Run<T>{arrays.template as<T>() + offsets[I], strides[I]}...);
    });
  }(std::index_sequence_for<T...>());
}

}  // namespace heed::detail
