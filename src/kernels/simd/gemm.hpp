// Float products of any size. A panel of the right factor stays in the first cache while the rows of a block of the
// left one, in the second, pass by it.
#pragma once

#include "kernels/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline constexpr Index most_depth = 256;
inline constexpr Index left_block_floats = 80 * 1024;

/// Calls `panel(start, depth, column)`, which returns a packed panel and what to fetch meanwhile, and multiplies by it.
/// `later` is memory that the caller will need next.
template <class PanelSource>
HWY_INLINE void multiply_blocks(const Gemm<float>& job, const PanelSource& panel, Upcoming later) {
  const Index step = even_part(job.k, most_depth);
  const Index height = round_up(even_part(job.m, left_block_floats / step), tile_rows);
  // Rows or columns a multiple of 2 KiB apart would compete for the same cache sets, so they are copied apart.
  const bool by_rows = job.a.column_stride == 1;
  const bool crowded = (by_rows ? job.a.row_stride : job.a.column_stride) % 512 == 0 && job.m > 32 && job.n >= 256;
  const Index stride = odd_lines(by_rows ? step : height);
  const Scratch<float> copy(crowded ? (by_rows ? height : step) * stride : 0);
  const Index later_share = parts_of(later.rows, parts_of(job.n, panel_width));

  for (Index top = 0; top < job.m; top += height) {
    const Index rows = std::min(height, job.m - top);
    for (Index start = 0; start == 0 || start < job.k; start += step) {
      const Index depth = std::min(step, job.k - start);
      Matrix<float> a = job.a.from(top, start);
      if (crowded) {
        by_rows ? pack(a, rows, depth, copy.data(), stride) : pack(a.transposed(), depth, rows, copy.data(), stride);
        a = by_rows ? Matrix<float>{copy.data(), stride} : Matrix<float>{copy.data(), 1, stride};
      }
      for (Index column = 0; column < job.n; column += panel_width) {
        const auto [b, next] = panel(start, depth, column);
        std::array<Upcoming, 2> upcoming{next, later.take(later_share)};
        multiply_panel({rows,
                        std::min(panel_width, job.n - column),
                        depth,
                        a,
                        {b, panel_width},
                        job.c + top * job.c_stride + column,
                        job.c_stride,
                        job.accumulate || start > 0,
                        job.bias && start == 0 ? job.bias + column : nullptr},
                       upcoming);
      }
    }
  }
}

inline void gemm(const Gemm<float>& job, Upcoming later = {}) {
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
        return std::pair(packed.data(), job.b.column_stride == 1
                                            ? Upcoming{next, next_depth, job.b.row_stride, width}
                                            : Upcoming{next, width, job.b.column_stride, next_depth});
      },
      later);
}

/// A right factor packed whole, for many products.
class Panels {
 public:
  static Index floats_for(Index depth, Index columns) { return depth * round_up(columns, panel_width); }

  Panels(Matrix<float> b, Index depth, Index columns, float* memory)
      : data_(memory), columns_(round_up(columns, panel_width)) {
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
  void multiply(const Gemm<float>& job, Index first = 0, Upcoming later = {}) const {
    multiply_blocks(
        job,
        [&](Index start, Index depth, Index column) HWY_ATTR {
          const float* b = panel(start, depth, first + column);
          // One who looks further ahead has these panels in cache.
          return std::pair(b, Upcoming::dense(b + depth * panel_width, later.rows > 0 ? 0 : depth * panel_width));
        },
        later);
  }

 private:
  float* panel(Index start, Index depth, Index column) const { return data_ + start * columns_ + column * depth; }

  float* data_;
  Index columns_;
};

/// For factors small enough to stay in cache as they are. `b` has dense rows.
HWY_INLINE void small_gemm(Gemm<float> job) {
  if (job.n % lanes != 0) return gemm(job);
  for (Index left = job.n; left > 0; left -= panel_width, job.b.data += panel_width, job.c += panel_width) {
    job.n = std::min(left, panel_width);
    multiply_whole_panel(job);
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
