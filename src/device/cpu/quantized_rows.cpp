#include "device/cpu/quantized_rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace heed {
namespace {

using FourFloats = float __attribute__((vector_size(16)));
using FourInts = int __attribute__((vector_size(16)));

float total_of(FourFloats x) { return x[0] + x[1] + x[2] + x[3]; }

class RoundedBlock {
 public:
  RoundedBlock(const float* from, int bits, const float* importance) : zero_(1 << (bits - 1)) {
    std::memcpy(values_, from, sizeof values_);
    std::memcpy(importance_, importance, sizeof importance_);
    FourFloats low = values_[0], high = low;
    for (const FourFloats x : values_) low = x < low ? x : low, high = x > high ? x : high;
    const float least = std::min({low[0], low[1], low[2], low[3]}),
                top = std::max({high[0], high[1], high[2], high[3]});
    scale = std::max(top, -least) / static_cast<float>(zero_ - 1);
    // There is one more code below zero than above it, which goes to the side of the largest weight. That may lie a
    // little beyond it, since most weights gain from finer steps.
    float best = 0;
    for (int attempt = 0; bits < 8 && attempt < 5; ++attempt) {
      round((top > -least ? top : least) / (0.8F - 0.4F * static_cast<float>(attempt) - static_cast<float>(zero_)));
      if (const auto [fitted, gain] = fit(); gain > best) best = gain, scale = fitted;
    }
    round(scale);
  }

  void write(std::uint8_t* to) const {
    for (int i = 0; i < 32; ++i) to[i] = static_cast<std::uint8_t>(codes_[i / 4][i % 4]);
  }

  float scale = 0;

 private:
  void round(float step) {
    const float inverse = std::abs(step) > 1e-30F ? 1 / step : 0;
    const FourFloats zeros{}, tops = zeros + static_cast<float>(2 * zero_ - 1);
    for (int i = 0; i < 8; ++i) {
      const FourFloats x = values_[i] * inverse + (static_cast<float>(zero_) + 0.5F);
      codes_[i] = __builtin_convertvector(x > zeros ? (x < tops ? x : tops) : zeros, FourInts);
    }
  }

  /// The scale for these codes by weighted least squares, and how much of the squared weights it accounts for.
  std::pair<float, float> fit() const {
    FourFloats squares{}, products{};
    for (int i = 0; i < 8; ++i) {
      const FourFloats code = __builtin_convertvector(codes_[i] - zero_, FourFloats), weighted = importance_[i] * code;
      squares += weighted * code, products += weighted * values_[i];
    }
    const float fitted = total_of(products) / std::max(total_of(squares), 1e-30F);
    return {fitted, fitted * total_of(products)};
  }

  int zero_;
  FourFloats values_[8], importance_[8];
  FourInts codes_[8];
};

}  // namespace

QuantizedRows rounded_rows(const float* weight, std::int64_t length, int bits, std::span<const float> mean_squares) {
  // An input that was small in the sample may not always be.
  std::vector<float> importance(length, 0.1F);
  const float mean = std::reduce(mean_squares.begin(), mean_squares.end()) / static_cast<float>(length);
  for (std::int64_t i = 0; std::isnormal(mean) && i < length; ++i) importance[i] += mean_squares[i] / mean;
  return {bits, 32, true, [=](std::int64_t row, QuantizedRow& to) {
            for (std::int64_t at = 0; at < length; at += 32) {
              const RoundedBlock block(weight + row * length + at, bits, &importance[at]);
              block.write(&to.codes[at]);
              std::fill_n(&to.scales[at / QuantizedRow::group], 2, block.scale);
              std::fill_n(&to.offsets[at / QuantizedRow::group], 2, -block.scale * static_cast<float>(1 << (bits - 1)));
            }
          }};
}

}  // namespace heed
