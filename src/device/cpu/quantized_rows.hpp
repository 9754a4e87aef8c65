// A matrix of small integers, with a scale and an offset for each block of a row.
#pragma once

#include <cstdint>
#include <functional>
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
  std::function<void(std::int64_t row, QuantizedRow&)> read{};
};

/// Rounds a row-major matrix, which must outlive the result. With 8 bits each block is symmetric, as in GGUF's Q8_0.
/// With 4 it has the scale and the offset that fit its codes best, as Q4_1 can hold them. The fit favours the inputs
/// with large `gains`, which are those of a norm before the matrix.
QuantizedRows rounded_rows(const float* weight, std::int64_t length, int bits, const float* gains = nullptr);

}  // namespace heed
