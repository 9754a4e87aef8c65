// Copying a factor of a product into the order in which tiles read it.
#pragma once

#include "device/cpu/simd/tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// Four floats from each of `rows[0]`, `rows[4]`, `rows[8]`..., side by side.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* const* rows, Index at) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, rows[0] + at);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, rows + hn::MaxLanes(hn::Half<Tag>()), at), load_quads(half, rows, at));
  }
}

/// Writes `depth` vectors, `stride` apart; lane `j` of vector `p` is `rows[j][p]`.
template <class Tag>
HWY_INLINE void transpose_rows(Tag tag, const float* const* rows, Index depth, float* to, Index stride) {
  Index p = 0;
  for (; p + 4 <= depth; p += 4) {
    const auto r0 = load_quads(tag, rows, p), r1 = load_quads(tag, rows + 1, p);
    const auto r2 = load_quads(tag, rows + 2, p), r3 = load_quads(tag, rows + 3, p);
    const auto low02 = hn::InterleaveLower(tag, r0, r2), low13 = hn::InterleaveLower(tag, r1, r3);
    const auto high02 = hn::InterleaveUpper(tag, r0, r2), high13 = hn::InterleaveUpper(tag, r1, r3);
    hn::StoreU(hn::InterleaveLower(tag, low02, low13), tag, to + p * stride);
    hn::StoreU(hn::InterleaveUpper(tag, low02, low13), tag, to + (p + 1) * stride);
    hn::StoreU(hn::InterleaveLower(tag, high02, high13), tag, to + (p + 2) * stride);
    hn::StoreU(hn::InterleaveUpper(tag, high02, high13), tag, to + (p + 3) * stride);
  }
  for (; p < depth; ++p) {
    for (std::size_t j = 0; j < hn::MaxLanes(Tag()); ++j) to[p * stride + j] = rows[j][p];
  }
}

/// Copies `depth × columns` of `b` into dense rows `stride` apart, filled up to whole vectors with harmless values.
inline void pack(Matrix<float> b, Index depth, Index columns, float* to, Index stride) {
  if (b.column_stride == 1 && columns == panel_width) {
    for (Index p = 0; p < depth; ++p, b.data += b.row_stride, to += stride) {
      HEED_UNROLL
      for (Index j = 0; j < panel_width; j += lanes) store(load(b.data + j), to + j);
    }
    return;
  }
  if (b.column_stride == 1) {
    for (Index p = 0; p < depth; ++p) {
      const float* row = b.data + p * b.row_stride;
      each_vector(columns, [&](auto part) HWY_ATTR { store(part.get(row), to + p * stride + part.at); });
    }
    return;
  }
  for (Index first = 0; first < columns; first += lanes) {
    const float* rows[lanes];
    for (Index j = 0; j < lanes; ++j) rows[j] = b.data + std::min(first + j, columns - 1) * b.column_stride;
    transpose_rows(floats, rows, depth, to + first, stride);
  }
}

/// Eight floats move at a time, of which the next step's overwrite the last two.
inline constexpr Index moved_rows = 8;

inline void pack_left_rows(Matrix<float> a, Index rows, Index depth, float* to) {
  const hn::CappedTag<float, moved_rows> tag;
  for (Index top = 0; top < rows; top += tile_rows, to += packed_tile_floats(depth)) {
    const float* starts[moved_rows];
    for (Index i = 0; i < moved_rows; ++i) starts[i] = &a(std::min({top + i, top + tile_rows - 1, rows - 1}), 0);
    transpose_rows(tag, starts, depth, to, tile_rows);
    if constexpr (lanes < tile_rows) transpose_rows(tag, starts + 2, depth, to + 2, tile_rows);
  }
}

inline void pack_left_columns(Matrix<float> a, Index rows, Index depth, float* to) {
  constexpr Index band = 8;
  const hn::CappedTag<float, moved_rows> tag;
  for (Index start = 0; start < depth; start += band) {
    const Index count = std::min(band, depth - start);
    Upcoming{a.from(0, start + count).data, depth - start - count, a.column_stride, rows}.fetch(band);
    float* tile = to + start * tile_rows;
    for (Index top = 0; top < rows; top += tile_rows, tile += packed_tile_floats(depth)) {
      const float* from = &a(top, start);
      if (count == band && top + moved_rows <= rows) {
        HEED_UNROLL
        for (Index p = 0; p < band; ++p, from += a.column_stride) {
          HEED_UNROLL
          for (Index i = 0; i < moved_rows; i += lanes)
            hn::StoreU(hn::LoadU(tag, from + i), tag, tile + p * tile_rows + i);
        }
        continue;
      }
      for (Index p = 0; p < count; ++p) {
        HEED_UNROLL
        for (Index i = 0; i < tile_rows; ++i)
          tile[p * tile_rows + i] = from[p * a.column_stride + std::min(i, rows - 1 - top)];
      }
    }
  }
}

/// Copies `rows × depth` of `a` into tiles, each of `packed_tile_floats(depth)`.
inline void pack_tiles(Matrix<float> a, Index rows, Index depth, float* to) {
  (a.column_stride == 1 ? pack_left_rows : pack_left_columns)(a, rows, depth, to);
}

inline constexpr Index most_panel_rows = 256;

/// Some rows of a left factor, and what multiplies them by a panel.
struct LeftBlock {
  Matrix<float> a;
  void (*multiply)(const Gemm<float>&, const Ahead&);
};

/// A format says how the factors of a product are prepared for the tiles.
struct Float32 {
  /// So many elements take the place of one float.
  static constexpr Index per_float = 1;
  /// The floats in one row of a panel.
  static constexpr Index row_floats = panel_width;
  /// Rows of scales at the end of a panel, which a format of integers needs.
  static constexpr Index scale_rows = 0;

  static void pack_right(Matrix<float> b, Index depth, Index columns, float* to) {
    pack(b, depth, columns, to, panel_width);
  }

  /// Packing pays with enough columns to use the tiles on. Dense rows are nearly as good as they are.
  static bool packs(const Gemm<float>& job) {
    return job.m > 2 * tile_rows && job.n >= (job.a.column_stride == 1 ? 512 : 64);
  }

  /// The room that `pack_left` needs.
  static Index left_floats(const Gemm<float>& job, Index rows, Index depth) {
    return packs(job) ? parts_of(rows, tile_rows) * packed_tile_floats(depth) : 0;
  }

  static LeftBlock pack_left(const Gemm<float>& job, Matrix<float> a, Index rows, Index depth, float* to) {
    if (!packs(job)) return {a, multiply_panel<Left::strided>};
    pack_tiles(a, rows, depth, to);
    return {{to}, multiply_panel<Left::packed>};
  }
};

/// A format of 16 bits. Two neighbours along the sum share the place of one float, the earlier in its lower half, so
/// the tiles see a float product that is half as deep. `Format::round_along_rows` rounds dense rows of `depth`
/// elements, and `round_across_rows` rounds `depth` dense rows into half as many. Both fill rows up to a whole vector.
template <class Format, Left Layout>
struct PairFormat {
  static constexpr Index per_float = 2, row_floats = panel_width;

  static void pack_right(Matrix<float> b, Index depth, Index columns, float* to) {
    if (b.column_stride == 1) return Format::round_across_rows(b.data, b.row_stride, depth, columns, to, panel_width);
    constexpr Index stride = odd_lines(most_panel_rows + 1);
    alignas(64) float rows[lanes * stride];
    for (Index first = 0; first < columns; first += lanes) {
      const Index count = std::min(lanes, columns - first);
      Format::round_along_rows(&b(0, first), b.column_stride, count, depth, rows, stride);
      pack(Matrix<float>{rows, stride}.transposed(), places(depth), count, to + first, panel_width);
    }
  }

  static Index left_floats(const Gemm<float>&, Index rows, Index depth) {
    return odd_lines(rows) * odd_lines(places(depth));
  }

  static LeftBlock pack_left(const Gemm<float>&, Matrix<float> a, Index rows, Index depth, float* to) {
    const bool along = a.column_stride == 1;
    const Index stride = odd_lines(along ? places(depth) : rows);
    along ? Format::round_along_rows(a.data, a.row_stride, rows, depth, to, stride)
          : Format::round_across_rows(a.data, a.column_stride, depth, rows, to, stride);
    return {along ? Matrix<float>{to, stride} : Matrix<float>{to, 1, stride}, multiply_panel<Layout>};
  }

 private:
  static Index places(Index depth) { return parts_of(depth, 2) + Format::scale_rows; }
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
