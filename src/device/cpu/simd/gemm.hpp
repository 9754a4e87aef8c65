// Float products of any size. A panel of the right factor stays in the first cache while the rows of a block of the
// left one, in the second, pass by it.
#pragma once

#include "device/cpu/simd/bfloat16.hpp"
#include "device/cpu/simd/int16.hpp"
#include "device/cpu/simd/share.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline constexpr Index left_block_floats = 80 * 1024;

/// How much of a sum's `depth` one panel holds.
template <class Format>
constexpr Index panel_depth(Index depth) {
  return even_part(parts_of(depth, Format::per_float), most_panel_rows) * Format::per_float;
}

/// Calls `panel(start, depth, column)`, which returns a packed panel and what to fetch meanwhile, and multiplies by it.
/// `later` is memory that the caller will need next, and takes the place of a dense stretch.
template <class Format, class PanelSource>
HWY_INLINE void multiply_blocks(const Gemm<float>& job, const PanelSource& panel, Stretch later) {
  const Index step = panel_depth<Format>(job.k);
  const Index height = round_up(even_part(job.m, left_block_floats * Format::per_float / step), tile_rows);
  const Scratch<float> tiles(Format::left_floats(job, height, step));
  const Index later_share = parts_of(later.floats, parts_of(job.n, panel_width));

  for (Index top = 0; top < job.m; top += height) {
    const Index rows = std::min(height, job.m - top);
    for (Index start = 0; start == 0 || start < job.k; start += step) {
      const Index depth = std::min(step, job.k - start);
      const auto [a, multiply] = Format::pack_left(job, job.a.from(top, start), rows, depth, tiles.data());
      for (Index column = 0; column < job.n; column += panel_width) {
        auto [b, ahead] = panel(start, depth, column);
        if (later_share > 0) ahead.dense = later.take(later_share);
        multiply({rows,
                  std::min(panel_width, job.n - column),
                  parts_of(depth, Format::per_float),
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

template <class Format = Float32>
void gemm(const Gemm<float>& job, Stretch later = {}) {
  if (job.m == 0 || job.n == 0) return;
  const Scratch<float> packed((most_panel_rows + Format::scale_rows) * panel_width);
  multiply_blocks<Format>(
      job,
      [&](Index start, Index depth, Index column) HWY_ATTR {
        Format::pack_right(job.b.from(start, column), depth, std::min(panel_width, job.n - column), packed.data());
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
template <class Format = Float32>
class Panels {
 public:
  static Index floats_for(Index depth, Index columns) {
    return rows_for(depth) * parts_of(columns, panel_width) * Format::row_floats;
  }

  Panels(Matrix<float> b, Index depth, Index columns, float* memory)
      : data_(memory), depth_(depth), columns_(round_up(columns, panel_width)) {
    const Index step = panel_depth<Format>(depth);
    for (Index column = 0; column < columns; column += panel_width) {
      for (Index start = 0; start < depth; start += step) {
        const Index part = std::min(step, depth - start);
        Format::pack_right(b.from(start, column), part, std::min(panel_width, columns - column),
                           panel(start, part, column));
      }
    }
  }

  /// Does `job` with these columns, from `first` on, in place of `job.b`.
  void multiply(const Gemm<float>& job, Index first = 0, Stretch later = {}) const {
    const auto stored = [&](Index start, Index depth, Index column) HWY_ATTR {
      const float* b = panel(start, depth, first + column);
      return std::pair(b, Ahead{.dense{b + floats_for(depth, 1), floats_for(depth, 1)}});
    };
    if constexpr (Format::row_floats < panel_width) {
      // With many rows, it pays to widen a panel once, and not in each tile.
      alignas(64) float wide[most_panel_rows * panel_width];
      const auto widen = [&](Index start, Index depth, Index column) HWY_ATTR {
        const auto [b, ahead] = stored(start, depth, column);
        for (Index j = 0; j < depth * panel_vectors; j += 2)
          store(widened(b + j / 2 * lanes, 0), wide + j * lanes),
              store(widened(b + j / 2 * lanes, 1), wide + (j + 1) * lanes);
        return std::pair(static_cast<const float*>(wide), ahead);
      };
      if (job.m >= 8 * tile_rows) return multiply_blocks<Float32>(job, widen, later);
    }
    multiply_blocks<Format>(job, stored, later);
  }

  void copy_column(Index column, float* to) const {
    const Index step = panel_depth<Format>(depth_), within = column % panel_width;
    for (Index start = 0; start < depth_; start += step) {
      const Index part = std::min(step, depth_ - start);
      const float* from = panel(start, part, column - within);
      for (Index p = 0; p < part; ++p, from += Format::row_floats)
        to[start + p] = Format::row_floats == panel_width ? from[within] : widened_element(from, within);
    }
  }

 private:
  static Index rows_for(Index depth) {
    const Index rows = parts_of(depth, Format::per_float);
    return rows + Format::scale_rows * parts_of(rows, most_panel_rows);
  }
  float* panel(Index start, Index depth, Index column) const {
    return data_ + floats_for(start, columns_) + floats_for(depth, column);
  }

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
