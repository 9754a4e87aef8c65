// Products with weights of 4 to 8 bits, which have a scale and an offset for each 16 or 32. The input is rounded to 8
// bits. A code is kept as its low 4 bits and the rest, so that the sums of a whole block fit 16 bits.
#pragma once

#include "device/cpu/quantized_rows.hpp"
#include "device/cpu/simd/int8.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// As `add_dots`, but the sum is in a form that `finished_dots` reads, and holds at most 8 calls on codes below 16.
HWY_INLINE Ints add_small_dots(Ints sum, Ints w, Ints x) {
#if HWY_TARGET == HWY_AVX3
  return Ints{_mm512_add_epi16(sum.raw, _mm512_maddubs_epi16(w.raw, x.raw))};
#elif HWY_TARGET == HWY_AVX2
  sum = Ints{_mm256_add_epi16(sum.raw, _mm256_maddubs_epi16(w.raw, x.raw))};
  asm("" : "+x"(sum.raw));  // as in `add_dots`
  return sum;
#elif HWY_TARGET == HWY_SSE4
  return Ints{_mm_add_epi16(sum.raw, _mm_maddubs_epi16(w.raw, x.raw))};
#else
  return add_dots<false>(sum, w, x);
#endif
}

HWY_INLINE Floats finished_dots(Ints sum) {
#if HWY_TARGET == HWY_AVX3
  sum = Ints{_mm512_madd_epi16(sum.raw, _mm512_set1_epi16(1))};
#elif HWY_TARGET == HWY_AVX2
  sum = Ints{_mm256_madd_epi16(sum.raw, _mm256_set1_epi16(1))};
#elif HWY_TARGET == HWY_SSE4
  sum = Ints{_mm_madd_epi16(sum.raw, _mm_set1_epi16(1))};
#endif
  return hn::ConvertTo(floats, sum);
}

/// A block of a panel has rows of words, in which a word holds four neighbouring codes in each of its bit fields: first
/// those of the low bits, then those of the high bits. Its scales and offsets follow, in bfloat16.
class PackedCodes final : public HostMatrix {
 public:
  PackedCodes(const QuantizedRows& rows, Index out, Index in, Arena& arena)
      : HostMatrix(out, in),
        block_(rows.block),
        high_(rows.bits <= 4                   ? 0
              : rows.bits > 6                  ? 4
              : rows.bits == 5 && block_ == 32 ? 1
                                               : 2),
        words_(block_ * (4 + high_) / 32),
        panel_floats_(in / block_ * (words_ + 1) * panel_width),
        memory_(arena.take(parts_of(out, panel_width) * panel_floats_)) {
    QuantizedRow row(in);
    for (Index first = 0; first < out; first += panel_width) {
      std::vector<float> factors(2 * in / block_ * panel_width);
      if (out - first < panel_width) std::fill_n(panel(first), panel_floats_, 0.0F);
      for (Index j = 0; j < std::min(panel_width, out - first); ++j) {
        rows.read(first + j, row);
        put_column(row, panel(first) + j, factors.data() + j);
      }
      for (Index i = 0; i < 2 * in / block_; ++i)
        narrow_row(&factors[i * panel_width],
                   panel(first) + (i / 2 * (words_ + 1) + words_) * panel_width + i % 2 * panel_width / 2);
    }
  }

  void multiply(const Gemm<float>& whole, Index first_column) const override {
    share_rows_or_columns(whole, [&](const Gemm<float>& job, Index first) HWY_ATTR {
      constexpr Index most_rows = 16 * rows_at_once;
      const Index blocks = inputs / block_;
      const Scratch<Input> x(round_up(std::min(most_rows, job.m), rows_at_once) * blocks);
      for (Index top = 0; top < job.m; top += most_rows) {
        const Index height = std::min(most_rows, job.m - top);
        for (Index i = 0; i < height; ++i)
          round_row(&job.a(top + i, 0), x.data() + (i - i % rows_at_once) * blocks + i % rows_at_once);
        for (Index column = 0; column < job.n; column += panel_width) {
          const Index count = std::min(panel_width, job.n - column);
          for (Index i = 0; i < height; i += rows_at_once) {
            const Index rows = std::min(rows_at_once, height - i);
            alignas(64) float totals[rows_at_once][panel_width] = {};
            for (Index r = 0; job.bias && r < rows; ++r) std::copy_n(job.bias + column, count, totals[r]);
            tile<rows_at_once>(rows, x.data() + i * blocks, panel(first_column + first + column), totals[0]);
            for (Index r = 0; r < rows; ++r)
              std::copy_n(totals[r], count, job.c + (top + i + r) * job.c_stride + column);
          }
        }
      }
    });
  }

  void copy_column(Index column, float* to) const override {
    const Index within = column % panel_width;
    const float* block = panel(column - within);
    for (Index start = 0; start < inputs; start += block_, block += (words_ + 1) * panel_width) {
      const float* factors = block + words_ * panel_width;
      const float scale = widened_element(factors, within), offset = widened_element(factors + panel_width / 2, within);
      const auto field = [&](Index word, Index width, Index i) {
        const auto* bytes =
            reinterpret_cast<const std::uint8_t*>(block + (word + i / 4 * width / 8) * panel_width + within);
        return bytes[i % 4] >> (i / 4 * width % 8) & ((1 << width) - 1);
      };
      for (Index i = 0; i < block_; ++i)
        to[start + i] =
            scale * static_cast<float>(field(0, 4, i) + (high_ > 0 ? 16 * field(block_ / 8, high_, i) : 0)) + offset;
    }
  }

 private:
  static constexpr Index rows_at_once = 4;

  /// A block of a row. They lie by tile, then by block, then by row.
  struct Input {
    std::int8_t bytes[32];
    float step, sum;
  };

  float* panel(Index column) const { return memory_.get() + column / panel_width * panel_floats_; }

  void put_column(const QuantizedRow& row, float* to, float* factors) const {
    const auto nearest = [](float x) {
      return std::bit_cast<float>((std::bit_cast<std::uint32_t>(x) + 0x8000U) & ~0xFFFFU);
    };
    for (Index start = 0; start < inputs; start += block_, to += panel_width, factors += 2 * panel_width) {
      std::uint32_t quads[8];
      std::memcpy(quads, &row.codes[start], block_);
      for (Index quad = 0; quad < block_ / 4; quad += 2, to += panel_width) {
        const std::uint32_t word = (quads[quad] & 0x0F0F0F0FU) | (quads[quad + 1] & 0x0F0F0F0FU) << 4;
        std::memcpy(to, &word, 4);
      }
      for (Index quad = 0; high_ > 0 && quad < block_ / 4; to += panel_width) {
        std::uint32_t word = 0;
        for (Index shift = 0; shift < 8; shift += high_) word |= (quads[quad++] >> 4 & 0x0F0F0F0FU) << shift;
        std::memcpy(to, &word, 4);
      }
      // The offset changes with the scale, so that a weight of zero stays one.
      const float scale = row.scales[start / QuantizedRow::group], offset = row.offsets[start / QuantizedRow::group];
      factors[0] = nearest(scale);
      factors[panel_width] = nearest(scale == 0 ? offset : offset * (factors[0] / scale));
    }
  }

  void round_row(const float* row, Input* to) const {
    const hn::Rebind<std::int8_t, decltype(ints)> bytes;
    for (Index start = 0; start < inputs; start += block_, to += rows_at_once) {
      Floats most = splat(1e-30F);
      for (Index j = 0; j < block_; j += lanes) most = hn::Max(most, hn::Abs(load(row + start + j)));
      to->step = max_of(most) / 127;
      Ints sum = hn::Zero(ints);
      for (Index j = 0; j < block_; j += lanes) {
        const Ints whole = hn::NearestInt(load(row + start + j) * splat(1 / to->step));
        hn::StoreU(hn::DemoteTo(bytes, whole), bytes, to->bytes + j);
        sum += whole;
      }
      to->sum = to->step * static_cast<float>(hn::GetLane(hn::SumOfLanes(ints, sum)));
    }
  }

  /// Adds `weight` times the products with the fields of `width` bits in the words from `w` on, and returns their end.
  template <Index Rows>
  HWY_INLINE const float* add_fields(const Input* x, const float* w, int width, float weight, const float* scales,
                                     float* totals) const {
    const Ints mask = hn::Set(ints, 0x01010101 * ((1 << width) - 1));
    Ints sums[Rows][panel_vectors];
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) std::fill_n(sums[i], panel_vectors, hn::Zero(ints));
    for (Index at = 0; at < block_; w += panel_width) {
      fetch_stream(w, panel_width);
#pragma GCC unroll 2
      for (int shift = 0; shift < 8; shift += width, at += 4) {
        Ints codes[panel_vectors];
        HEED_UNROLL
        for (Index j = 0; j < panel_vectors; ++j)
          codes[j] = hn::ShiftRightSame(hn::BitCast(ints, load(w + j * lanes)), shift) & mask;
        HEED_UNROLL
        for (Index i = 0; i < Rows; ++i) {
          std::int32_t quad = 0;
          std::memcpy(&quad, x[i].bytes + at, 4);
          HEED_UNROLL
          for (Index j = 0; j < panel_vectors; ++j)
            sums[i][j] = add_small_dots(sums[i][j], codes[j], hn::Set(ints, quad));
        }
      }
    }
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      HEED_UNROLL
      for (Index j = 0; j < panel_vectors; ++j) {
        float* to = totals + i * panel_width + j * lanes;
        Floats total = hn::MulAdd(finished_dots(sums[i][j]), splat(weight * x[i].step) * widened(scales, j), load(to));
        if (weight == 1) total = hn::MulAdd(splat(x[i].sum), widened(scales + panel_width / 2, j), total);
        store(total, to);
      }
    }
    return w;
  }

  template <Index Rows>
  void tile(Index rows, const Input* x, const float* w, float* totals) const {
    if constexpr (Rows > 1) {
      if (rows < Rows) return tile<Rows - 1>(rows, x, w, totals);
    }
    for (const float* end = w + panel_floats_; w < end; x += rows_at_once, w += (words_ + 1) * panel_width) {
      const float* scales = w + words_ * panel_width;
      fetch_stream(scales, panel_width);
      const float* high = add_fields<Rows>(x, w, 4, 1, scales, totals);
      if (high_ > 0) add_fields<Rows>(x, high, static_cast<int>(high_), 16, scales, totals);
    }
  }

  Index block_, high_, words_, panel_floats_;
  std::shared_ptr<float> memory_;
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
