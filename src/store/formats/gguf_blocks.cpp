#include "store/formats/gguf_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <heed/backend/float16.hpp>
#include <heed/error.hpp>

namespace heed {
namespace {

using Bytes = const std::uint8_t*;

inline float half_at(Bytes bytes) {
  if ((bytes[1] & 0x7C) == 0x7C)
    throw Error("a tensor of the GGUF file has a scale that is not finite; the file is damaged");
  return std::bit_cast<Float16>(static_cast<std::uint16_t>(bytes[0] | bytes[1] << 8));
}

void set_factors(QuantizedRow& row, std::int64_t at, int count, float scale, float offset) {
  std::fill_n(&row.scales[at / QuantizedRow::group], count / QuantizedRow::group, scale);
  std::fill_n(&row.offsets[at / QuantizedRow::group], count / QuantizedRow::group, offset);
}

/// Adds a field of each of `Count` bytes to as many codes, from their bit `place` on.
template <int Count>
void add_field(Bytes __restrict bytes, int shift, int width, int place, std::uint8_t* __restrict codes) {
  for (int i = 0; i < Count; ++i)
    codes[i] |= static_cast<std::uint8_t>((bytes[i] >> shift & ((1 << width) - 1)) << place);
}

/// Q4_0, Q4_1, Q5_0 and Q5_1: a scale, perhaps an offset, perhaps 32 fifth bits, and 16 bytes of two codes each.
template <int Bits, bool HasOffset>
void decode_small(Bytes block, QuantizedRow& row, std::int64_t at) {
  const float scale = half_at(block);
  set_factors(row, at, 32, scale, HasOffset ? half_at(block + 2) : -scale * (1 << (Bits - 1)));
  Bytes fifths = block + (HasOffset ? 4 : 2), low = fifths + (Bits == 5 ? 4 : 0);
  std::uint8_t* codes = &row.codes[at];
  add_field<16>(low, 0, 4, 0, codes);
  add_field<16>(low, 4, 4, 0, codes + 16);
  for (int i = 0; Bits == 5 && i < 32; ++i) codes[i] |= static_cast<std::uint8_t>((fifths[i / 8] >> i % 8 & 1) << 4);
}

void decode_q8(Bytes block, QuantizedRow& row, std::int64_t at) {
  const float scale = half_at(block);
  set_factors(row, at, 32, scale, -128 * scale);
  std::array<std::uint8_t, 32> codes{};
  for (int i = 0; i < 32; ++i) codes[i] = block[2 + i] ^ 128U;
  std::memcpy(&row.codes[at], codes.data(), codes.size());
}

/// Its codes pick from a table. It stands in for Q2_K and Q3_K where a row is no multiple of 256.
void decode_iq4_nl(Bytes block, QuantizedRow& row, std::int64_t at) {
  constexpr std::array levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  set_factors(row, at, 32, half_at(block), -128 * half_at(block));
  for (int i = 0; i < 32; ++i)
    row.codes[at + i] = static_cast<std::uint8_t>(128 + levels[block[2 + i % 16] >> i / 16 * 4 & 15]);
}

// In the K-quants, each 16 or 32 weights have a small scale of their own, which the block's scale multiplies.

void decode_q2_k(Bytes block, QuantizedRow& row, std::int64_t at) {
  for (int part = 0; part < 8; ++part)
    add_field<32>(block + 16 + part / 4 * 32, part % 4 * 2, 2, 0, &row.codes[at + 32 * part]);
  for (int i = 0; i < 16; ++i)
    set_factors(row, at + 16 * i, 16, half_at(block + 80) * static_cast<float>(block[i] & 15),
                -half_at(block + 82) * static_cast<float>(block[i] >> 4));
}

void decode_q3_k(Bytes block, QuantizedRow& row, std::int64_t at) {
  for (int part = 0; part < 8; ++part) {
    add_field<32>(block + 32 + part / 4 * 32, part % 4 * 2, 2, 0, &row.codes[at + 32 * part]);
    add_field<32>(block, part, 1, 2, &row.codes[at + 32 * part]);
  }
  Bytes small = block + 96;
  for (int i = 0; i < 16; ++i) {
    const int own = (small[i % 8] >> i / 8 * 4 & 15) | (small[8 + i % 4] >> i / 4 * 2 & 3) << 4;
    const float scale = half_at(block + 108) * static_cast<float>(own - 32);
    set_factors(row, at + 16 * i, 16, scale, -4 * scale);
  }
}

template <int Bits>
void decode_q4_or_5_k(Bytes block, QuantizedRow& row, std::int64_t at) {
  Bytes small = block + 4, fifths = block + 16, low = fifths + (Bits == 5 ? 32 : 0);
  for (int part = 0; part < 8; ++part) {
    add_field<32>(low + part / 2 * 32, part % 2 * 4, 4, 0, &row.codes[at + 32 * part]);
    if (Bits == 5) add_field<32>(fifths, part, 1, 4, &row.codes[at + 32 * part]);
    const int scale = part < 4 ? small[part] & 63 : (small[part + 4] & 15) | small[part - 4] >> 6 << 4;
    const int least = part < 4 ? small[part + 4] & 63 : small[part + 4] >> 4 | small[part] >> 6 << 4;
    set_factors(row, at + 32 * part, 32, half_at(block) * static_cast<float>(scale),
                -half_at(block + 2) * static_cast<float>(least));
  }
}

void decode_q6_k(Bytes block, QuantizedRow& row, std::int64_t at) {
  for (int part = 0; part < 8; ++part) {
    add_field<32>(block + part / 4 * 64 + part % 2 * 32, part % 4 / 2 * 4, 4, 0, &row.codes[at + 32 * part]);
    add_field<32>(block + 128 + part / 4 * 32, part % 4 * 2, 2, 4, &row.codes[at + 32 * part]);
  }
  for (int i = 0; i < 16; ++i) {
    const float scale = half_at(block + 208) * static_cast<float>(static_cast<std::int8_t>(block[192 + i]));
    set_factors(row, at + 16 * i, 16, scale, -32 * scale);
  }
}

constexpr std::array<GgufFormat, 14> gguf_formats{{{gguf_f32, 1, 4},
                                                   {gguf_f16, 1, 2},
                                                   {gguf_bf16, 1, 2},
                                                   {gguf_q4_0, 32, 18, 4, 32, true, decode_small<4, false>},
                                                   {3, 32, 20, 4, 32, false, decode_small<4, true>},
                                                   {6, 32, 22, 5, 32, true, decode_small<5, false>},
                                                   {7, 32, 24, 5, 32, false, decode_small<5, true>},
                                                   {gguf_q8_0, 32, 34, 8, 32, true, decode_q8},
                                                   {10, 256, 84, 2, 16, false, decode_q2_k},
                                                   {11, 256, 110, 3, 16, true, decode_q3_k},
                                                   {12, 256, 144, 4, 32, false, decode_q4_or_5_k<4>},
                                                   {13, 256, 176, 5, 32, false, decode_q4_or_5_k<5>},
                                                   {14, 256, 210, 6, 16, true, decode_q6_k},
                                                   {20, 32, 18, 8, 32, true, decode_iq4_nl}}};

void append_half(std::string& bytes, float value) {
  if (!(std::abs(value) < 65504)) throw Error("a weight is too large for a quantized file");
  const std::uint16_t bits = Float16(value).bits;
  bytes.append({static_cast<char>(bits & 255), static_cast<char>(bits >> 8)});
}

}  // namespace

const GgufFormat& gguf_format(std::uint32_t id) {
  const auto* found = std::ranges::find(gguf_formats, id, &GgufFormat::id);
  if (found != gguf_formats.end()) return *found;
  throw Error(fmt::format(
      "heed does not read the tensor type {}; it reads F32, F16, BF16, Q8_0, Q4_0 to Q5_1, the K-quants and IQ4_NL",
      id));
}

void decode_row(const GgufFormat& format, const char* bytes, QuantizedRow& row) {
  std::ranges::fill(row.codes, 0);
  for (std::int64_t at = 0; at < std::ssize(row.codes); at += format.weights, bytes += format.bytes)
    format.decode(reinterpret_cast<Bytes>(bytes), row, at);
}

void widen_row(const QuantizedRow& row, float* to) {
  for (std::size_t group = 0; group < row.scales.size(); ++group) {
    const std::size_t first = group * QuantizedRow::group;
    for (std::size_t i = first; i < first + QuantizedRow::group; ++i)
      to[i] = row.scales[group] * static_cast<float>(row.codes[i]) + row.offsets[group];
  }
}

std::string encoded_blocks(const QuantizedRows& rows, std::int64_t count, std::int64_t length) {
  std::string bytes;
  QuantizedRow row(length);
  for (std::int64_t number = 0; number < count; ++number) {
    rows.read(number, row);
    for (std::int64_t at = 0; at < length; at += 32) {
      append_half(bytes, row.scales[at / QuantizedRow::group]);
      for (std::int64_t i = at; i < at + 4 * std::int64_t{rows.bits}; ++i)
        bytes += static_cast<char>(rows.bits == 8 ? row.codes[i] ^ 128 : row.codes[i] | row.codes[i + 16] << 4);
    }
  }
  return bytes;
}

}  // namespace heed
