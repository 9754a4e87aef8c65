// The formats of GGUF's tensors. A quantized one has blocks of 32 or 256 weights.
#pragma once

#include <cstdint>
#include <string>

#include "device/cpu/quantized_rows.hpp"

namespace heed {

inline constexpr std::uint32_t gguf_f32 = 0, gguf_f16 = 1, gguf_q4_0 = 2, gguf_q8_0 = 8, gguf_bf16 = 30;

struct GgufFormat {
  std::uint32_t id;
  std::int64_t weights, bytes;  ///< of a block
  int bits = 0, block = 0;      ///< as in `QuantizedRows`
  bool is_symmetric = false;
  /// Fills the part of a row from `at` on. Null for floats.
  void (*decode)(const std::uint8_t* block, QuantizedRow& row, std::int64_t at) = nullptr;

  std::size_t bytes_for(std::size_t count) const { return count / weights * bytes; }
};

/// Throws Error for one that heed does not read.
const GgufFormat& gguf_format(std::uint32_t id);

/// Throws Error if a scale is not finite.
void decode_row(const GgufFormat& format, const char* bytes, QuantizedRow& row);
void widen_row(const QuantizedRow& row, float* to);

/// What `rounded_rows` gives, in Q8_0 or Q4_0.
std::string encoded_blocks(const QuantizedRows& rows, std::int64_t count, std::int64_t length);

}  // namespace heed
