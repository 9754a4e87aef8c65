// Rules for defaults that all tasks share.
#pragma once

#include <algorithm>
#include <cmath>

#include "train/settings/settings.hpp"

namespace heed {

/// Two significant digits, so that saved settings read well.
inline double two_digits(double value) {
  if (value <= 0) return 0;
  const double shift = 1 - std::floor(std::log10(value));
  const double scale = std::pow(10, std::abs(shift));
  return shift > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

/// Training's pace beside that in bfloat16, on the processors whose fastest precision each is.
inline double relative_speed(const TrainSettings& settings) {
  return settings.precision == "bfloat16" ? 1 : settings.precision == "int16" ? 0.68 : 0.6;
}

inline bool has_budget(const TrainSettings& settings) { return settings.steps || settings.epochs || settings.minutes; }

/// Validating a token costs about as much as training on one, and a checkpoint as much as some thousands.
inline void suggest_intervals(TrainSettings& settings, double validation_tokens, double batch, double steps) {
  const double affordable = std::max(30 * validation_tokens, 100'000.0) / batch;
  suggest(settings.valid_every, two_digits(std::max({affordable, std::min(steps / 40, 2000.0), 10.0})));
  const auto between = static_cast<double>(*settings.valid_every);
  const double cheap = std::max(400'000 / batch, 10.0);
  suggest(settings.save_every, between > 4 * cheap ? two_digits(cheap) : between * std::ceil(cheap / between / 2));
  suggest(settings.log_every, steps <= 200 ? 1 : steps <= 20'000 ? 10 : 100);
}

}  // namespace heed
