// Float products of any size. A panel of the right factor stays in the first cache while the rows of a block of the
// left one, in the second, pass by it.
#pragma once

#include "kernels/simd/pack.hpp"
#include "kernels/simd/share.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline constexpr Index most_depth = 256;
inline constexpr Index left_block_floats = 80 * 1024;

/// Calls `panel(start, depth, column)`, which returns a packed panel and what to fetch meanwhile, and multiplies by it.
/// `later` is memory that the caller will need next, and takes the place of a dense stretch.
template <class PanelSource>
HWY_INLINE void multiply_blocks(const Gemm<float>& job, const PanelSource& panel, Stretch later) {
  const Index step = even_part(job.k, most_depth);
  const Index height = round_up(even_part(job.m, left_block_floats / step), tile_rows);
  // Packing pays with enough columns to use the tiles on. Dense rows are nearly as good as they are.
  const bool packs = job.m > 2 * tile_rows && job.n >= (job.a.column_stride == 1 ? 512 : 64);
  const auto multiply = packs ? multiply_panel<Left::packed> : multiply_panel<Left::strided>;
  const Scratch<float> tiles(packs ? height / tile_rows * packed_tile_floats(step) : 0);
  const Index later_share = parts_of(later.floats, parts_of(job.n, panel_width));

  for (Index top = 0; top < job.m; top += height) {
    const Index rows = std::min(height, job.m - top);
    for (Index start = 0; start == 0 || start < job.k; start += step) {
      const Index depth = std::min(step, job.k - start);
      Matrix<float> a = job.a.from(top, start);
      if (packs) {
        pack_left(a, rows, depth, tiles.data());
        a = {tiles.data()};
      }
      for (Index column = 0; column < job.n; column += panel_width) {
        auto [b, ahead] = panel(start, depth, column);
        if (later_share > 0) ahead.dense = later.take(later_share);
        multiply({rows,
                  std::min(panel_width, job.n - column),
                  depth,
                  a,
                  {b, panel_width},
                  job.c + top * job.c_stride + column,
                  job.c_stride,
                  job.accumulate || start > 0,
                  job.bias && start == 0 ? job.bias + column : nullptr},
                 ahead);
      }
    }
  }
}

inline void gemm(const Gemm<float>& job, Stretch later = {}) {
  if (job.m == 0 || job.n == 0) return;
  const Scratch<float> packed(most_depth * panel_width);
  multiply_blocks(
      job,
      [&](Index start, Index depth, Index column) HWY_ATTR {
        pack(job.b.from(start, column), depth, std::min(panel_width, job.n - column), packed.data(), panel_width);
        const bool last = column + panel_width >= job.n;
        const Index next_depth = last ? std::min(depth, job.k - start - depth) : depth;
        const Index next_column = last ? 0 : column + panel_width;
        const Index width = std::min(panel_width, job.n - next_column);
        const float* next = job.b.from(last ? start + depth : start, next_column).data;
        const Upcoming rows = job.b.column_stride == 1 ? Upcoming{next, next_depth, job.b.row_stride, width}
                                                       : Upcoming{next, width, job.b.column_stride, next_depth};
        return std::pair(packed.data(),
                         rows.stride == rows.length ? Ahead{.dense{next, rows.rows * rows.length}} : Ahead{rows});
      },
      later);
}

/// A right factor packed whole, for many products.
class Panels {
 public:
  static Index floats_for(Index depth, Index columns) { return depth * round_up(columns, panel_width); }

  Panels(Matrix<float> b, Index depth, Index columns, float* memory)
      : data_(memory), depth_(depth), columns_(round_up(columns, panel_width)) {
    const Index step = even_part(depth, most_depth);
    for (Index column = 0; column < columns; column += panel_width) {
      for (Index start = 0; start < depth; start += step) {
        const Index part = std::min(step, depth - start);
        pack(b.from(start, column), part, std::min(panel_width, columns - column), panel(start, part, column),
             panel_width);
      }
    }
  }

  /// Does `job` with these columns, from `first` on, in place of `job.b`.
  void multiply(const Gemm<float>& job, Index first = 0, Stretch later = {}) const {
    multiply_blocks(
        job,
        [&](Index start, Index depth, Index column) HWY_ATTR {
          const float* b = panel(start, depth, first + column);
          return std::pair(b, Ahead{.dense{b + depth * panel_width, depth * panel_width}});
        },
        later);
  }

  void copy_column(Index column, float* to) const {
    const Index step = even_part(depth_, most_depth), within = column % panel_width;
    for (Index start = 0; start < depth_; start += step) {
      const Index part = std::min(step, depth_ - start);
      const float* from = panel(start, part, column - within) + within;
      for (Index p = 0; p < part; ++p) to[start + p] = from[p * panel_width];
    }
  }

 private:
  float* panel(Index start, Index depth, Index column) const { return data_ + start * columns_ + column * depth; }

  float* data_;
  Index depth_, columns_;
};

/// For factors small enough to stay in cache as they are. `b` has dense rows.
HWY_INLINE void small_gemm(Gemm<float> job) {
  if (job.n % lanes != 0) return gemm(job);
  for (Index left = job.n; left > 0; left -= panel_width, job.b.data += panel_width, job.c += panel_width) {
    job.n = std::min(left, panel_width);
    multiply_whole_panel<Left::strided>(job);
  }
}

inline float multiply_add(Index flops) {
  constexpr Index chains = tile_rows * panel_vectors;
  Floats sums[chains];
  for (Index i = 0; i < chains; ++i) sums[i] = splat(static_cast<float>(i + flops % 2));
  for (Index done = 0; done < flops; done += 2 * chains * lanes) {
    HEED_UNROLL
    for (Index i = 0; i < chains / 2; ++i) {
      sums[2 * i] = hn::MulAdd(sums[2 * i], splat(0.5F), splat(0.25F));
      sums[2 * i + 1] = hn::MulAdd(sums[2 * i + 1], splat(0.5F), splat(0.25F));
    }
  }
  for (Index i = 1; i < chains; ++i) sums[0] += sums[i];
  return sum_of(sums[0]);
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
