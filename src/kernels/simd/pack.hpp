// Copying a factor of a product into dense rows, as tiles read them.
#pragma once

#include "kernels/simd/tile.hpp"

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
HWY_INLINE void transpose_rows(const float* const* rows, Index depth, float* to, Index stride) {
  Index p = 0;
  for (; p + 4 <= depth; p += 4) {
    const Floats r0 = load_quads(floats, rows, p), r1 = load_quads(floats, rows + 1, p);
    const Floats r2 = load_quads(floats, rows + 2, p), r3 = load_quads(floats, rows + 3, p);
    const Floats low02 = hn::InterleaveLower(floats, r0, r2), low13 = hn::InterleaveLower(floats, r1, r3);
    const Floats high02 = hn::InterleaveUpper(floats, r0, r2), high13 = hn::InterleaveUpper(floats, r1, r3);
    store(hn::InterleaveLower(floats, low02, low13), to + p * stride);
    store(hn::InterleaveUpper(floats, low02, low13), to + (p + 1) * stride);
    store(hn::InterleaveLower(floats, high02, high13), to + (p + 2) * stride);
    store(hn::InterleaveUpper(floats, high02, high13), to + (p + 3) * stride);
  }
  for (; p < depth; ++p) {
    for (Index j = 0; j < lanes; ++j) to[p * stride + j] = rows[j][p];
  }
}

/// Copies `depth × columns` of `b` into dense rows `stride` apart, filled up to whole vectors with harmless values.
inline void pack(Matrix<float> b, Index depth, Index columns, float* to, Index stride) {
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
    transpose_rows(rows, depth, to + first, stride);
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
