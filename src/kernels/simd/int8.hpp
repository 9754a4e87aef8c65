// Products in 8 bits. Each row of the input is spread over 0 to 255, and each row of the weights over -64 to 64, so
// that the sum of two products fits the 16 bits that processors without VNNI add them in. All get the same result.
#pragma once

#include <numeric>

#include "kernels/simd/packed.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// Adds to each lane the dot product of its four unsigned bytes in `x` and its four signed bytes in `w`.
template <bool Vnni>
HWY_INLINE Ints add_dots(Ints sum, Ints x, Ints w) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (Vnni) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(w.raw));
    return sum;
  }
  sum += Ints{_mm512_madd_epi16(_mm512_maddubs_epi16(x.raw, w.raw), _mm512_set1_epi16(1))};
  asm("" : "+v"(sum.raw));
#elif HWY_TARGET == HWY_AVX2
  sum += Ints{_mm256_madd_epi16(_mm256_maddubs_epi16(x.raw, w.raw), _mm256_set1_epi16(1))};
  asm("" : "+x"(sum.raw));  // keeps g++ from putting off the additions, and running out of registers
#elif HWY_TARGET == HWY_SSE4
  sum += Ints{_mm_madd_epi16(_mm_maddubs_epi16(x.raw, w.raw), _mm_set1_epi16(1))};
#else
  HEED_UNROLL
  for (const int shift : {0, 8, 16, 24}) {
    sum += (hn::ShiftRightSame(x, shift) & hn::Set(ints, 255)) * hn::ShiftRight<24>(hn::ShiftLeftSame(w, 24 - shift));
  }
#endif
  return sum;
}

/// Rounds `count` values of `(row - zero) * scale` to bytes, and fills up to a whole vector.
template <class Byte>
HWY_INLINE void round_row(const float* row, Index count, float zero, float scale, Byte* to) {
  const hn::Rebind<Byte, decltype(ints)> bytes;
  each_vector(count, [&](auto part) HWY_ATTR {
    hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt((part.get(row, zero) - splat(zero)) * splat(scale))), bytes,
               to + part.at);
  });
}

/// The least and the greatest of a row and 0.
HWY_INLINE std::pair<float, float> range_of(const float* row, Index count) {
  Floats least = splat(0), most = splat(0);
  each_vector(count, [&](auto part) HWY_ATTR {
    least = hn::Min(least, part.get(row));
    most = hn::Max(most, part.get(row));
  });
  return {-max_of(hn::Neg(least)), max_of(most)};
}

template <bool Vnni>
class PackedBytes final : public PackedMatrix {
 public:
  PackedBytes(const float* weight, Index out, Index in)
      : inputs_(in),
        depth_(round_up(in, line_floats)),
        columns_(round_up(out, panel_width)),
        memory_(columns_ * (depth_ + 2 * sizeof(float))) {
    // Four bytes of a row move as one float, so the panels are those of a float matrix a quarter as deep.
    const Scratch<float> rounded(panel_width * depth_ / 4);
    for (Index first = 0; first < out; first += panel_width) {
      const Index count = std::min(panel_width, out - first);
      std::fill_n(rounded.data(), panel_width * depth_ / 4, 0.0F);
      for (Index j = 0; j < count; ++j) {
        const float* row = weight + (first + j) * in;
        const auto [least, most] = range_of(row, in);
        const float step = std::max({-least, most, 1e-30F}) / 64;
        auto* bytes = reinterpret_cast<std::int8_t*>(rounded.data()) + j * depth_;
        round_row(row, in, 0, 1 / step, bytes);
        steps()[first + j] = step;
        totals()[first + j] = step * static_cast<float>(std::accumulate(bytes, bytes + in, 0));
      }
      pack(Matrix<float>{rounded.data(), depth_ / 4}.transposed(), depth_ / 4, count, panel(first), panel_width);
    }
  }

  void multiply(const Gemm<float>& job, Index first_column) const override {
    const Index height = even_part(job.m, std::max(rows_at_once, 4 * left_block_floats / depth_));
    const Index stride = odd_lines(depth_ / 4) * 4;
    const Scratch<std::uint8_t> bytes(height * stride);
    const Scratch<Grid> grids(height);
    for (Index top = 0; top < job.m; top += height) {
      Gemm<float> block = job;
      block.m = std::min(height, job.m - top);
      block.c += top * job.c_stride;
      for (Index i = 0; i < block.m; ++i) {
        const float* row = &job.a(top + i, 0);
        const auto [least, most] = range_of(row, job.k);
        const float step = std::max(most - least, 1e-30F) / 255;
        // 0 is a point of the grid, as so many activations are just that.
        grids.data()[i] = {step, std::nearbyint(least / step) * step};
        round_row(row, job.k, grids.data()[i].zero, 1 / step, bytes.data() + i * stride);
      }
      share_columns(block, [&](const Gemm<float>& part, Index first) HWY_ATTR {
        multiply_rounded(part, {bytes.data(), stride, grids.data()}, first_column + first);
      });
    }
  }

  void copy_column(Index column, float* to) const override {
    const Index within = column % panel_width;
    const auto* bytes = reinterpret_cast<const std::int8_t*>(panel(column - within) + within);
    for (Index p = 0; p < inputs_; ++p)
      to[p] = steps()[column] * static_cast<float>(bytes[(p - p % 4) * panel_width + p % 4]);
  }

 private:
  static constexpr Index rows_at_once = panel_vectors == 4 ? 5 : 4;

  /// A byte stands for `zero + byte * step`.
  struct Grid {
    float step, zero;
  };
  struct Rounded {
    const std::uint8_t* bytes;
    Index stride;
    const Grid* grids;
  };

  float* steps() const { return memory_.as<float>().data(); }
  float* totals() const { return steps() + columns_; }
  float* panel(Index column) const { return totals() + columns_ + column * depth_ / 4; }

  void multiply_rounded(const Gemm<float>& job, Rounded x, Index first_column) const {
    const Index share = job.m > rows_at_once ? parts_of(depth_ / 4, parts_of(job.m, rows_at_once)) : 0;
    for (Index column = 0; column < job.n; column += panel_width) {
      const Index count = std::min(panel_width, job.n - column);
      float bias[panel_width] = {};
      float spare[rows_at_once * panel_width];
      if (job.bias) std::copy_n(job.bias + column, count, bias);
      Upcoming upcoming{panel(first_column + column + panel_width), depth_ / 4, panel_width, panel_width};
      for (Index top = 0; top < job.m; top += rows_at_once) {
        const Index rows = std::min(rows_at_once, job.m - top);
        float* c = job.c + top * job.c_stride + column;
        const bool whole = count == panel_width;
        upcoming.fetch(share);
        tile<rows_at_once>(rows, {x.bytes + top * x.stride, x.stride, x.grids + top}, first_column + column,
                           parts_of(job.k, 4), bias, whole ? c : spare, whole ? job.c_stride : panel_width);
        for (Index i = 0; !whole && i < rows; ++i) std::copy_n(spare + i * panel_width, count, c + i * job.c_stride);
      }
    }
  }

  template <Index Rows>
  HWY_INLINE void tile(Index rows, Rounded x, Index column, Index quads, const float* bias, float* c,
                       Index c_stride) const {
    if constexpr (Rows > 1) {
      if (rows < Rows) return tile<Rows - 1>(rows, x, column, quads, bias, c, c_stride);
    }
    Ints sums[Rows][panel_vectors];
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) std::fill_n(sums[i], panel_vectors, hn::Zero(ints));
    const float* w = panel(column);
    for (const std::uint8_t *a = x.bytes, *end = a + 4 * quads; a != end; a += 4, w += panel_width) {
      Ints right[panel_vectors];
      HEED_UNROLL
      for (Index j = 0; j < panel_vectors; ++j) right[j] = hn::BitCast(ints, load(w + j * lanes));
      HEED_UNROLL
      for (Index i = 0; i < Rows; ++i) {
        std::int32_t quad = 0;
        std::memcpy(&quad, a + i * x.stride, 4);
        HEED_UNROLL
        for (Index j = 0; j < panel_vectors; ++j)
          sums[i][j] = add_dots<Vnni>(sums[i][j], hn::Set(ints, quad), right[j]);
      }
    }
    const float* column_steps = steps() + column;
    const float* column_totals = totals() + column;
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      const Floats step = splat(x.grids[i].step), zero = splat(x.grids[i].zero);
      HEED_UNROLL
      for (Index j = 0; j < panel_vectors; ++j) {
        const Floats offset = hn::MulAdd(zero, load(column_totals + j * lanes), load(bias + j * lanes));
        store(hn::MulAdd(hn::ConvertTo(floats, sums[i][j]), step * load(column_steps + j * lanes), offset),
              c + i * c_stride + j * lanes);
      }
    }
  }

  Index inputs_, depth_, columns_;
  Pages memory_;
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
