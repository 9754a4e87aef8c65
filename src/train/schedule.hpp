// The learning rate at each step.
#pragma once

#include <cstdint>
#include <string_view>

namespace heed {

enum class Decay { linear, cosine, inverse_sqrt, constant };

/// By the names that `--schedule` takes.
Decay decay_named(std::string_view name);

/// A straight rise to `peak` over `warmup` steps, then the decay. Linear and cosine decay reach zero one step after
/// the last, so that no update is wasted.
struct Schedule {
  Decay decay = Decay::linear;
  double peak = 0;
  std::int64_t warmup = 0;
  std::int64_t steps = 1;

  /// `step` counts from 1.
  double rate(std::int64_t step) const;
};

}  // namespace heed
