#include "device/cpu/quantized_rows.hpp"

#include <algorithm>
#include <cstring>

namespace heed {
namespace {

using FourFloats = float __attribute__((vector_size(16)));
using FourInts = int __attribute__((vector_size(16)));

float total_of(FourFloats x) { return x[0] + x[1] + x[2] + x[3]; }

class RoundedBlock {
 public:
  RoundedBlock(const float* from, int bits) {
    std::memcpy(values_, from, sizeof values_);
    FourFloats low = values_[0], high = low;
    for (const FourFloats x : values_) low = x < low ? x : low, high = x > high ? x : high;
    offset = std::min({low[0], low[1], low[2], low[3]});
    const float top = std::max({high[0], high[1], high[2], high[3]});
    if (bits == 8) {
      scale = std::max(top, -offset) / 127;
      offset = -128 * scale;
      round(255);
      return;
    }
    // The extremes may lie a little outside, since most weights gain from the finer steps.
    scale = (top - offset) / 15.5F;
    offset += scale / 4;
    round(15);
    fit();
    round(15);
  }

  void write(std::uint8_t* to) const {
    for (int i = 0; i < 32; ++i) to[i] = static_cast<std::uint8_t>(codes_[i / 4][i % 4]);
  }

  float scale = 0, offset = 0;

 private:
  void round(float most) {
    const float inverse = scale > 1e-30F ? 1 / scale : 0;
    const FourFloats zeros{}, tops = zeros + most;
    for (int i = 0; i < 8; ++i) {
      const FourFloats x = (values_[i] - offset) * inverse + 0.5F;
      codes_[i] = __builtin_convertvector(x > zeros ? (x < tops ? x : tops) : zeros, FourInts);
    }
  }

  /// By least squares.
  void fit() {
    FourFloats codes{}, squares{}, values{}, products{};
    for (int i = 0; i < 8; ++i) {
      const FourFloats code = __builtin_convertvector(codes_[i], FourFloats);
      codes += code, squares += code * code, values += values_[i], products += code * values_[i];
    }
    const float sum = total_of(codes), spread = 32 * total_of(squares) - sum * sum;
    if (spread > 0) scale = (32 * total_of(products) - sum * total_of(values)) / spread;
    offset = (total_of(values) - scale * sum) / 32;
  }

  FourFloats values_[8];
  FourInts codes_[8];
};

}  // namespace

QuantizedRows rounded_rows(const float* weight, std::int64_t length, int bits) {
  return {bits, 32, [=](std::int64_t row, QuantizedRow& to) {
            for (std::int64_t at = 0; at < length; at += 32) {
              const RoundedBlock block(weight + row * length + at, bits);
              block.write(&to.codes[at]);
              std::fill_n(&to.scales[at / QuantizedRow::group], 2, block.scale);
              std::fill_n(&to.offsets[at / QuantizedRow::group], 2, block.offset);
            }
          }};
}

}  // namespace heed
