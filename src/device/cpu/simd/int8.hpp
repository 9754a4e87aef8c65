// Products in 8 bits. Each block of 64 numbers along the sum has a scale of its own, in the input and in the weights,
// so an outlier costs just its neighbours their precision. Without VNNI the weights have 7 bits, so that the sum of two
// products fits the 16 bits that such processors add them in.
#pragma once

#include <bit>

#include "device/cpu/simd/packed.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// Adds to each lane the dot product of its four unsigned bytes in `w` and its four signed bytes in `x`.
template <bool Vnni>
HWY_INLINE Ints add_dots(Ints sum, Ints w, Ints x) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (Vnni) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(w.raw), "v"(x.raw));
    return sum;
  }
  sum += Ints{_mm512_madd_epi16(_mm512_maddubs_epi16(w.raw, x.raw), _mm512_set1_epi16(1))};
  asm("" : "+v"(sum.raw));
#elif HWY_TARGET == HWY_AVX2
  sum += Ints{_mm256_madd_epi16(_mm256_maddubs_epi16(w.raw, x.raw), _mm256_set1_epi16(1))};
  asm("" : "+x"(sum.raw));  // keeps g++ from putting off the additions, and running out of registers
#elif HWY_TARGET == HWY_SSE4
  sum += Ints{_mm_madd_epi16(_mm_maddubs_epi16(w.raw, x.raw), _mm_set1_epi16(1))};
#else
  HEED_UNROLL
  for (const int shift : {0, 8, 16, 24}) {
    sum += (hn::ShiftRightSame(w, shift) & hn::Set(ints, 255)) * hn::ShiftRight<24>(hn::ShiftLeftSame(x, 24 - shift));
  }
#endif
  return sum;
}

inline constexpr Index block_length = 64, block_quads = block_length / 4;

/// Up to `block_length` numbers, filled up with zeros.
struct Block {
  HWY_INLINE Block(const float* from, Index count) {
    HEED_UNROLL
    for (Index j = 0; j < block_length; j += lanes)
      vectors[j / lanes] = HWY_LIKELY(j + lanes <= count) ? load(from + j)
                           : j < count                    ? Rest{j, count - j}.get(from)
                                                          : splat(0);
  }

  HWY_INLINE float largest() const {
    Floats most = splat(1e-30F);
    for (const Floats vector : vectors) most = hn::Max(most, hn::Abs(vector));
    return max_of(most);
  }

  /// Writes each number in units of `step`, plus `offset`. Returns their sum.
  template <class Byte>
  HWY_INLINE std::int32_t round(float step, int offset, Byte* to) const {
    const hn::Rebind<Byte, decltype(ints)> bytes;
    Ints sum = hn::Zero(ints);
    HEED_UNROLL
    for (Index j = 0; j < block_length; j += lanes) {
      const Ints whole = hn::NearestInt(vectors[j / lanes] * splat(1 / step)) + hn::Set(ints, offset);
      hn::StoreU(hn::DemoteTo(bytes, whole), bytes, to + j);
      sum += whole;
    }
    return hn::GetLane(hn::SumOfLanes(ints, sum));
  }

  Floats vectors[block_length / lanes];
};

template <bool Vnni>
class PackedBytes final : public HostMatrix {
 public:
  PackedBytes(const float* weight, Index out, Index in, Arena& arena)
      : HostMatrix(out, in),
        blocks_(parts_of(in, block_length)),
        memory_(arena.take(parts_of(out, panel_width) * blocks_ * block_floats)) {
    // Four bytes of a row move as one float, so a panel is that of a float matrix a quarter as deep.
    const Index stride = odd_lines(blocks_ * block_quads);
    const Scratch<float> rounded(panel_width * stride), steps(blocks_ * panel_width);
    for (Index first = 0; first < out; first += panel_width) {
      const Index count = std::min(panel_width, out - first);
      if (count < panel_width) std::fill_n(steps.data(), blocks_ * panel_width, 0.0F);
      for (Index j = 0; j < count; ++j) {
        for (Index b = 0; b < blocks_; ++b) {
          const Block block(weight + (first + j) * in + b * block_length, in - b * block_length);
          // Rounded up to bfloat16.
          const auto step =
              std::bit_cast<float>((std::bit_cast<std::uint32_t>(block.largest() / most) + 0xFFFFU) & ~0xFFFFU);
          steps.data()[b * panel_width + j] = step;
          block.round(step, most, reinterpret_cast<std::uint8_t*>(rounded.data() + j * stride + b * block_quads));
        }
      }
      for (Index b = 0; b < blocks_; ++b) {
        float* to = panel(first) + b * block_floats;
        pack(Matrix<float>{rounded.data() + b * block_quads, stride}.transposed(), block_quads, count, to, panel_width);
        narrow_row(steps.data() + b * panel_width, to + block_quads * panel_width);
      }
    }
  }

  void multiply(const Gemm<float>& whole, Index first_column) const override {
    share_rows_or_columns(whole, [&](Gemm<float> job, Index first) HWY_ATTR {
      const Index height =
          round_up(even_part(job.m, std::max(rows_at_once, left_block_floats / block_quads / blocks_)), rows_at_once);
      const Scratch<Input> rounded(height * blocks_);
      for (Index left = job.m; left > 0;
           left -= height, job.a = job.a.from(height, 0), job.c += height * job.c_stride) {
        job.m = std::min(height, left);
        round_inputs(job, rounded.data());
        multiply_rounded(job, rounded.data(), first_column + first);
      }
    });
  }

  void copy_column(Index column, float* to) const override {
    const Index within = column % panel_width;
    for (Index start = 0; start < inputs; start += block_length) {
      const float* block = panel(column - within) + start / block_length * block_floats;
      const float step = widened_element(block + block_quads * panel_width, within);
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(block + within);
      for (Index p = 0; p < std::min(block_length, inputs - start); ++p)
        to[start + p] = step * static_cast<float>(bytes[(p - p % 4) * panel_width + p % 4] - most);
    }
  }

 private:
  static constexpr Index rows_at_once = panel_vectors == 4 && HWY_ARCH_X86 ? (Vnni ? 6 : 5) : 4;
  /// A weight lies from -`most` to `most`, and is kept with `most` added.
  static constexpr int most = Vnni || !HWY_ARCH_X86 ? 127 : 64;
  /// A block of a panel: its bytes, and then its scales.
  static constexpr Index block_floats = block_quads * panel_width + panel_width / 2;

  /// A block of a row. They lie by tile, then by block, then by row.
  struct Input {
    std::int8_t bytes[block_length];
    float step;
    std::int32_t start;  ///< takes off what the weights' offset adds to the sum
  };

  float* panel(Index column) const { return memory_.get() + column / panel_width * blocks_ * block_floats; }

  void round_inputs(const Gemm<float>& job, Input* rounded) const {
    for (Index i = 0; i < job.m; ++i) {
      Input* to = rounded + (i - i % rows_at_once) * blocks_ + i % rows_at_once;
      for (Index start = 0; start < inputs; start += block_length, to += rows_at_once) {
        const Block block(&job.a(i, start), inputs - start);
        to->step = block.largest() / 127;
        to->start = -most * block.round(to->step, 0, to->bytes);
      }
    }
  }

  void multiply_rounded(const Gemm<float>& job, const Input* x, Index first_column) const {
    const Index tiles = parts_of(job.m, rows_at_once);
    for (Index column = 0; column < job.n; column += panel_width) {
      const Index count = std::min(panel_width, job.n - column);
      float bias[panel_width] = {};
      float spare[rows_at_once * panel_width];
      if (job.bias) std::copy_n(job.bias + column, count, bias);
      const float* w = panel(first_column + column);
      // Each tile fetches its share of the next panel.
      const Index pace = parts_of(block_floats, tiles * block_quads);
      for (Index top = 0; top < job.m; top += rows_at_once) {
        const Index rows = std::min(rows_at_once, job.m - top);
        float* c = job.c + top * job.c_stride + column;
        const bool whole = count == panel_width;
        const float* ahead = w + blocks_ * (block_floats + top / rows_at_once * pace * block_quads);
        tile<rows_at_once>(rows, x + top * blocks_, w, bias, whole ? c : spare, whole ? job.c_stride : panel_width,
                           ahead, pace);
        for (Index i = 0; !whole && i < rows; ++i) std::copy_n(spare + i * panel_width, count, c + i * job.c_stride);
      }
    }
  }

  template <Index Rows>
  HWY_INLINE void tile(Index rows, const Input* x, const float* w, const float* bias, float* c, Index c_stride,
                       const float* ahead, Index pace) const {
    if constexpr (Rows > 1) {
      if (rows < Rows) return tile<Rows - 1>(rows, x, w, bias, c, c_stride, ahead, pace);
    }
    alignas(64) float totals[Rows][panel_width];
    for (Index i = 0; i < Rows; ++i) std::copy_n(bias, panel_width, totals[i]);
    for (Index left = blocks_; left > 0; --left, x += rows_at_once, w += panel_width / 2) {
      Ints sums[Rows][panel_vectors];
      HEED_UNROLL
      for (Index i = 0; i < Rows; ++i) std::fill_n(sums[i], panel_vectors, hn::Set(ints, x[i].start));
#pragma GCC unroll 2
      for (Index at = 0; at < block_length; at += 4, w += panel_width, ahead += pace) {
        pace > panel_width ? fetch_stream(w, panel_width) : fetch_line(ahead);
        Ints right[panel_vectors];
        HEED_UNROLL
        for (Index j = 0; j < panel_vectors; ++j) right[j] = hn::BitCast(ints, load(w + j * lanes));
        HEED_UNROLL
        for (Index i = 0; i < Rows; ++i) {
          std::int32_t quad = 0;
          std::memcpy(&quad, x[i].bytes + at, 4);
          HEED_UNROLL
          for (Index j = 0; j < panel_vectors; ++j)
            sums[i][j] = add_dots<Vnni>(sums[i][j], right[j], hn::Set(ints, quad));
        }
      }
      HEED_UNROLL
      for (Index i = 0; i < Rows; ++i) {
        HEED_UNROLL
        for (Index j = 0; j < panel_vectors; ++j) {
          float* total = totals[i] + j * lanes;
          store(hn::MulAdd(hn::ConvertTo(floats, sums[i][j]), splat(x[i].step) * widened(w, j), load(total)), total);
        }
      }
      asm("" : : "r"(totals) : "memory");  // there are no registers for them
    }
    for (Index i = 0; i < Rows; ++i) {
      HEED_UNROLL
      for (Index j = 0; j < panel_width; j += lanes) store(load(totals[i] + j), c + i * c_stride + j);
    }
  }

  Index blocks_;
  std::shared_ptr<float> memory_;
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
