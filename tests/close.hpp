// Comparing lists of numbers.
#pragma once

#include <cmath>
#include <vector>

#include <heed/backend/hash.hpp>

namespace heed::test {

/// The largest difference, relative where the expected value exceeds 1. Infinite if the sizes differ or for a NaN.
template <class A, class B>
double gap(const A& got, const B& expected) {
  if (got.size() != expected.size()) return HUGE_VAL;
  double worst = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i]) continue;
    const double difference = std::abs(got[i] - expected[i]) / std::max<double>(1, std::abs(expected[i]));
    worst = std::isnan(difference) ? HUGE_VAL : std::max(worst, difference);
  }
  return worst;
}

/// Uniform between `-size` and `size`.
template <class T = float>
std::vector<T> noise(std::size_t count, std::uint64_t seed, double size = 1) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<T>((2 * detail::random_fraction(seed, i) - 1) * size);
  return values;
}

}  // namespace heed::test
