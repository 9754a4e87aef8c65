#include "device/cpu/quantized_rows.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace heed {
namespace {

using FourFloats = float __attribute__((vector_size(16)));
using FourInts = int __attribute__((vector_size(16)));

float total_of(FourFloats x) { return x[0] + x[1] + x[2] + x[3]; }

class RoundedBlock {
 public:
  RoundedBlock(const float* from, int bits, const float* gains) {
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
    weigh(gains);
    const float range = top - offset, middle = offset + range / 2;
    float least = std::numeric_limits<float>::infinity(), best_scale = range / 15, best_offset = offset;
    // The extremes may lie a little outside, since most weights gain from the finer steps.
    for (const float steps : {14.6F, 15.0F, 15.4F, 15.8F}) {
      scale = range / steps, offset = middle - 7.5F * scale;
      round(15);
      if (const float error = fit(); error < least) least = error, best_scale = scale, best_offset = offset;
    }
    scale = best_scale, offset = best_offset;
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

  /// An error counts for more in a large weight, and in one whose input is large.
  void weigh(const float* gains) {
    FourFloats squares{};
    for (const FourFloats x : values_) squares += x * x;
    for (int i = 0; i < 8; ++i) {
      FourFloats gain = FourFloats{} + 1;
      if (gains != nullptr) std::memcpy(&gain, gains + std::ptrdiff_t{4} * i, sizeof gain);
      importance_[i] = (values_[i] * values_[i] + total_of(squares) / 32) * gain * gain;
    }
  }

  /// By weighted least squares. Gives the squared error, less a term that is the same for any codes.
  float fit() {
    FourFloats weights{}, codes{}, squares{}, values{}, products{};
    for (int i = 0; i < 8; ++i) {
      const FourFloats code = __builtin_convertvector(codes_[i], FourFloats), weighted = importance_[i] * code;
      weights += importance_[i], codes += weighted, squares += weighted * code;
      values += importance_[i] * values_[i], products += weighted * values_[i];
    }
    const float weight = total_of(weights), code = total_of(codes) / weight, value = total_of(values) / weight;
    const float variance = total_of(squares) / weight - code * code;
    const float covariance = total_of(products) / weight - code * value;
    if (!(variance > 0.01F)) return std::numeric_limits<float>::infinity();
    scale = covariance / variance, offset = value - scale * code;
    return -scale * covariance;
  }

  FourFloats values_[8], importance_[8];
  FourInts codes_[8];
};

}  // namespace

QuantizedRows rounded_rows(const float* weight, std::int64_t length, int bits, const float* gains) {
  return {bits, 32, [=](std::int64_t row, QuantizedRow& to) {
            for (std::int64_t at = 0; at < length; at += 32) {
              const RoundedBlock block(weight + row * length + at, bits, gains == nullptr ? nullptr : gains + at);
              block.write(&to.codes[at]);
              std::fill_n(&to.scales[at / QuantizedRow::group], 2, block.scale);
              std::fill_n(&to.offsets[at / QuantizedRow::group], 2, block.offset);
            }
          }};
}

}  // namespace heed
