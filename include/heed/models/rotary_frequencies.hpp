// The frequencies of rotary positions, under each kind of scaling.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include <heed/models/config.hpp>

namespace heed::models {

/// The angle by which each pair of a head turns from one position to the next. Each step rounds to `T`, as in
/// `transformers`.
template <class T = double>
std::vector<T> rotary_frequencies(const Config& config) {
  using enum RotaryScaling::Kind;
  const RotaryScaling& scaling = config.rotary_scaling;
  const double size = config.rotary_size(), turn = 2 * std::numbers::pi / scaling.original_positions;
  const auto pair_that_turns = [&](double times) {
    return -size * std::log(turn * times) / (2 * std::log(config.rotary_base));
  };
  const double fast = std::max(0.0, std::floor(pair_that_turns(scaling.high)));
  const double slow = std::min(size - 1, std::ceil(pair_that_turns(scaling.low)));
  std::vector<T> frequencies;
  for (int pair = 0; pair < config.rotary_size() / 2; ++pair) {
    const double exponent = static_cast<T>(2 * pair / size);
    const double frequency = 1 / static_cast<T>(std::pow(double{config.rotary_base}, exponent));
    double stretched = scaling.kind == linear ? 1 : 0;
    if (scaling.kind == llama3) stretched = (scaling.high - frequency / turn) / (scaling.high - scaling.low);
    if (scaling.kind == yarn) stretched = (pair - fast) / std::max(slow - fast, 0.001);
    frequencies.push_back(static_cast<T>(
        scaling.kind == by_pair ? frequency / scaling.divisors.at(pair)
                                : std::lerp(frequency, frequency / scaling.factor, std::clamp(stretched, 0.0, 1.0))));
  }
  return frequencies;
}

}  // namespace heed::models
