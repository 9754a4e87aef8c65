// Products with weights of 4 to 8 bits, which have a scale and perhaps an offset for each 16 or 32. The input is
// rounded to 8 bits. A code is kept as its low 4 bits and the rest, so that the sums of a whole block fit 16 bits.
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
/// those of the low bits, then those of the high bits. Its scales and any offsets follow, in bfloat16.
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
        block_floats_(words_ * panel_width + (rows.is_symmetric ? panel_width / 2 : panel_width)),
        panel_floats_(in / block_ * block_floats_),
        zero_(rows.is_symmetric ? static_cast<float>(1 << (rows.bits - 1)) : 0),
        memory_(arena.take(parts_of(out, panel_width) * panel_floats_)) {
    // Four codes of a row move as one float, with its scales and offsets after them.
    const Index quads = in / 4, groups = in / QuantizedRow::group, depth = quads + 2 * groups,
                stride = odd_lines(depth);
    const Scratch<float> by_row(panel_width * stride), by_column(depth * panel_width);
    QuantizedRow row(in);
    for (Index first = 0; first < out; first += panel_width) {
      for (Index j = 0; j < panel_width; ++j) {
        if (first + j < out) rows.read(first + j, row);
        std::memcpy(by_row.data() + j * stride, row.codes.data(), in);
        std::ranges::copy(row.offsets, std::ranges::copy(row.scales, by_row.data() + j * stride + quads).out);
      }
      pack(Matrix<float>{by_row.data(), stride}.transposed(), depth, panel_width, by_column.data(), panel_width);
      float* to = panel(first);
      for (Index start = 0; start < in; start += block_, to += block_floats_) {
        const float* scales = by_column.data() + (quads + start / QuantizedRow::group) * panel_width;
        put_block(by_column.data() + start / 4 * panel_width, scales, scales + groups * panel_width, to);
      }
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
          float bias[panel_width] = {};
          if (job.bias) std::copy_n(job.bias + column, count, bias);
          for (Index i = 0; i < height; i += rows_at_once) {
            const Tile part{std::min(rows_at_once, height - i),
                            count,
                            x.data() + i * blocks,
                            panel(first_column + first + column),
                            bias,
                            job.c + (top + i) * job.c_stride + column,
                            job.c_stride};
            block_ == 32 ? multiply_tile<rows_at_once, 32>(part) : multiply_tile<rows_at_once, 16>(part);
          }
        }
      }
    });
  }

  void copy_column(Index column, float* to) const override {
    const Index within = column % panel_width;
    const float* block = panel(column - within);
    for (Index start = 0; start < inputs; start += block_, block += block_floats_) {
      const float* factors = block + words_ * panel_width;
      const float scale = widened_element(factors, within);
      const float offset = zero_ > 0 ? -zero_ * scale : widened_element(factors + panel_width / 2, within);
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
    float step, sum;  ///< for symmetric weights, the sum is times their offset over their scale
  };

  struct Tile {
    Index rows, columns;
    const Input* x;
    const float *w, *bias;
    float* c;
    Index c_stride;
  };

  float* panel(Index column) const { return memory_.get() + column / panel_width * panel_floats_; }

  void put_block(const float* quads, const float* scales, const float* offsets, float* to) const {
    const auto nearest = [](Floats x) HWY_ATTR {
      return hn::BitCast(floats, (hn::BitCast(ints, x) + hn::Set(ints, 0x8000)) & hn::Set(ints, -65536));
    };
    float factors[2][panel_width];
    for (Index j = 0; j < panel_width; j += lanes) {
      const auto nibbles = [&](Index quad, int shift) HWY_ATTR {
        return hn::ShiftRightSame(hn::BitCast(ints, load(quads + quad * panel_width + j)), shift) &
               hn::Set(ints, 0x0F0F0F0F);
      };
      float* word = to + j;
      for (Index quad = 0; quad < block_ / 4; quad += 2, word += panel_width)
        store(hn::BitCast(floats, nibbles(quad, 0) | hn::ShiftLeft<4>(nibbles(quad + 1, 0))), word);
      for (Index quad = 0; high_ > 0 && quad < block_ / 4; word += panel_width) {
        Ints fields = hn::Zero(ints);
        for (int shift = 0; shift < 8; shift += static_cast<int>(high_))
          fields |= hn::ShiftLeftSame(nibbles(quad++, 4), shift);
        store(hn::BitCast(floats, fields), word);
      }
      // The offset changes with the scale, so that a weight of zero stays one.
      const Floats scale = load(scales + j),
                   change = hn::IfThenElse(scale == splat(0), splat(1), nearest(scale) / scale);
      store(nearest(scale), factors[0] + j);
      store(nearest(load(offsets + j) * change), factors[1] + j);
    }
    narrow_row(factors[0], to + words_ * panel_width);
    if (zero_ == 0) narrow_row(factors[1], to + words_ * panel_width + panel_width / 2);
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
      to->sum = (zero_ > 0 ? -zero_ : 1) * to->step * static_cast<float>(hn::GetLane(hn::SumOfLanes(ints, sum)));
    }
  }

  /// Adds `weight` times the products with the fields of `width` bits in the words from `w` on, and returns their end.
  template <Index Rows, Index Block>
  HWY_INLINE const float* add_fields(const Input* x, const float* w, int width, float weight, const float* scales,
                                     Floats (&totals)[Rows][panel_vectors]) const {
    const Ints mask = hn::Set(ints, 0x01010101 * ((1 << width) - 1));
    Ints sums[Rows][panel_vectors];
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) std::fill_n(sums[i], panel_vectors, hn::Zero(ints));
    HEED_UNROLL
    for (Index at = 0; at < Block; w += panel_width) {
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
    const float* offsets = zero_ > 0 ? scales : scales + panel_width / 2;
    HEED_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      HEED_UNROLL
      for (Index j = 0; j < panel_vectors; ++j) {
        Floats& total = totals[i][j];
        total = hn::MulAdd(finished_dots(sums[i][j]), splat(weight * x[i].step) * widened(scales, j), total);
        if (weight == 1) total = hn::MulAdd(splat(x[i].sum), widened(offsets, j), total);
      }
    }
    return w;
  }

  template <Index Rows, Index Block>
  void multiply_tile(const Tile& tile) const {
    if constexpr (Rows > 1) {
      if (tile.rows < Rows) return multiply_tile<Rows - 1, Block>(tile);
    }
    Floats totals[Rows][panel_vectors];
    HEED_UNROLL
    for (Index i = 0; i < Rows * panel_vectors; ++i)
      totals[i / panel_vectors][i % panel_vectors] = load(tile.bias + i % panel_vectors * lanes);
    const Input* x = tile.x;
    for (const float* w = tile.w; w < tile.w + panel_floats_; x += rows_at_once, w += block_floats_) {
      const float* scales = w + words_ * panel_width;
      fetch_stream(scales, panel_width);
      const float* high = add_fields<Rows, Block>(x, w, 4, 1, scales, totals);
      if (high_ > 0) add_fields<Rows, Block>(x, high, static_cast<int>(high_), 16, scales, totals);
    }
    HEED_UNROLL
    for (Index i = 0; i < Rows * panel_vectors; ++i) {
      const Index at = i % panel_vectors * lanes;
      float* c = tile.c + i / panel_vectors * tile.c_stride;
      if (at + lanes <= tile.columns) {
        store(totals[i / panel_vectors][i % panel_vectors], c + at);
      } else if (at < tile.columns) {
        Rest{at, tile.columns - at}.put(totals[i / panel_vectors][i % panel_vectors], c);
      }
    }
  }

  Index block_, high_, words_, block_floats_, panel_floats_;
  float zero_;  ///< the code of zero if the weights are symmetric, or else 0
  std::shared_ptr<float> memory_;
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
