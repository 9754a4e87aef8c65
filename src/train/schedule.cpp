#include "train/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace heed {

Decay decay_named(std::string_view name) {
  if (name == "cosine") return Decay::cosine;
  if (name == "inverse-sqrt") return Decay::inverse_sqrt;
  return name == "constant" ? Decay::constant : Decay::linear;
}

double Schedule::rate(std::int64_t step) const {
  const auto now = static_cast<double>(step);
  const double top = std::max(1.0, static_cast<double>(warmup));
  if (now <= top) return peak * now / top;
  const double done = (now - top) / (static_cast<double>(std::max(steps, step)) + 1 - top);
  switch (decay) {
    case Decay::linear:
      return peak * (1 - done);
    case Decay::cosine:
      return peak * (1 + std::cos(std::numbers::pi * done)) / 2;
    case Decay::inverse_sqrt:
      return peak * std::sqrt(top / now);
    case Decay::constant:
      break;
  }
  return peak;
}

}  // namespace heed
