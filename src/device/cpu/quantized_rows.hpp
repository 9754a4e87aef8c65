// A matrix of small integers, with a scale and an offset for each block of a row.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace heed {

/// Weight `i` is `codes[i] * scales[i / group] + offsets[i / group]`.
struct QuantizedRow {
  static constexpr int group = 16;

  explicit QuantizedRow(std::int64_t length) : codes(length), scales(length / group), offsets(length / group) {}

  std::vector<std::uint8_t> codes;
  std::vector<float> scales, offsets;
};

/// The length of a row is a multiple of 32.
struct QuantizedRows {
  int bits = 4;    ///< of a code
  int block = 32;  ///< 16, or 32 if two groups always have one scale and offset
  /// Whether each offset makes the code 2^(bits - 1) stand for zero, and so need not be kept.
  bool is_symmetric = false;
  std::function<void(std::int64_t row, QuantizedRow&)> read{};
};

/// Rounds a row-major matrix, which must outlive the result, to symmetric blocks, as in GGUF's Q8_0 and Q4_0. Below 8
/// bits, each has the scale that changes the product least for inputs with these `mean_squares`, or for equal ones.
QuantizedRows rounded_rows(const float* weight, std::int64_t length, int bits,
                           std::span<const float> mean_squares = {});

}  // namespace heed
