// Asking for memory before it is needed, so that the wait hides behind arithmetic. An address may lie outside its
// array.
#pragma once

#include "device/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

HWY_INLINE void fetch_line(const float* data) { __builtin_prefetch(data, 0, 2); }

HWY_INLINE void fetch(const float* data, Index length) {
  fetch_line(data);
  for (Index at = line_floats; at < length; at += line_floats) fetch_line(data + at);
}

/// For a loop that does little but read, and has come to these `length` floats.
HWY_INLINE void fetch_stream(const float* data, Index length) {
  constexpr Index distance = 256;
  HEED_UNROLL
  for (Index at = 0; at < length; at += line_floats) fetch_line(data + distance + at);
}

/// Rows that will be needed soon, and are fetched a few at a time.
struct Upcoming {
  const float* data = nullptr;
  Index rows = 0, stride = 0, length = 0;

  HWY_INLINE void fetch(Index count) {
    for (count = std::min(count, rows); count > 0; --count, --rows, data += stride) HWY_NAMESPACE::fetch(data, length);
  }
};

struct Stretch {
  const float* data = nullptr;
  Index floats = 0;

  HWY_INLINE Stretch take(Index count) {
    const Stretch part{data, std::min(count, floats)};
    data += part.floats;
    floats -= part.floats;
    return part;
  }
};

/// What to fetch during a product.
struct Ahead {
  Upcoming rows{};
  Stretch dense{};
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
