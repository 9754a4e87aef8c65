// The learning rate at each step.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include <heed/backend/index.hpp>

namespace heed::optim {

enum class Decay { linear, cosine, inverse_sqrt, constant };

/// A straight rise to `peak` over `warmup` steps, then the decay. Linear and cosine decay reach `floor` one step after
/// the last of `steps`, so that no update is wasted.
struct Schedule {
  Decay decay = Decay::linear;
  double peak = 0;
  Index warmup = 0;
  Index steps = 1;
  double floor = 0;

  /// `step` counts from 1.
  double rate(Index step) const {
    const auto now = static_cast<double>(step);
    const double top = std::max(1.0, static_cast<double>(warmup));
    if (now <= top) return peak * now / top;
    if (decay == Decay::constant) return peak;
    if (decay == Decay::inverse_sqrt) return std::max(floor, peak * std::sqrt(top / now));
    const double done = step > steps ? 1 : (now - top) / (static_cast<double>(steps) + 1 - top);
    return floor + (peak - floor) * (decay == Decay::linear ? 1 - done : (1 + std::cos(std::numbers::pi * done)) / 2);
  }
};

}  // namespace heed::optim
