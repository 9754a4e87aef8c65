// Walking through several layouts of the same sizes at once.
#pragma once

#include <array>

#include <heed/tensor/layout.hpp>

namespace heed::detail {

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
      for (; slot > 0 && sorted[slot - 1].strides[0] > level.strides[0]; --slot) sorted[slot] = sorted[slot - 1];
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

 private:
  static bool continues(const Level& inner, const Level& outer) {
    for (std::size_t i = 0; i < N; ++i) {
      if (outer.strides[i] != inner.strides[i] * inner.size) return false;
    }
    return true;
  }
};

}  // namespace heed::detail
