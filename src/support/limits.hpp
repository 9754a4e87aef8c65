// What a loaded model refuses.
#pragma once

#include <cstddef>
#include <string>

#include <heed/error.hpp>

namespace heed {
namespace limits {

inline constexpr int beam = 1000;
/// In one sentence. The memory of attention grows with the square of it.
inline constexpr int tokens = 4096;
/// Lower, because the weights of all layers are kept.
inline constexpr int attended_tokens = 1024;
/// The same for one stack, whose context may be the lower limit.
inline constexpr int attended_positions = 8192;
/// Of a text that a classifier or a tagger reads in windows.
inline constexpr std::size_t windowed_bytes = std::size_t{1} << 20;
/// So many tokens go through a model together: enough to pay for reading the weights.
inline constexpr int pass_tokens = 512;
inline constexpr double length_penalty = 10;
inline constexpr double repetition_penalty = 100;
inline constexpr double lowest_temperature = 0.001;
inline constexpr double highest_temperature = 100;

}  // namespace limits

struct TextTooLong : Error {
  using Error::Error;
};

/// Lets the caller of `score` name the line.
struct PairTooLong : TextTooLong {
  PairTooLong(const std::string& message, std::size_t position) : TextTooLong(message), pair(position) {}
  std::size_t pair;  ///< its position in the call
};

}  // namespace heed
