// How parameters start.
#pragma once

#include <cmath>
#include <functional>

#include <heed/backend/hash.hpp>
#include <heed/backend/index.hpp>

namespace heed::nn {

/// What an initializer knows of one element. A parameter is seen as a matrix whose rows run along its first axis.
struct InitContext {
  double fan_out = 1;  ///< the size of the first axis
  double fan_in = 1;   ///< that of all others together
  std::uint64_t key = 0;
  Index element = 0;

  /// The element's own random numbers: one on [0, 1), and a standard normal one for each `attempt`.
  double uniform() const { return detail::random_fraction(key, element); }
  double normal(std::uint64_t attempt = 0) const {
    return detail::random_normal(attempt == 0 ? key : detail::random_bits(~key, attempt), element);
  }
};

using Initializer = std::function<double(const InitContext&)>;

namespace init {

inline Initializer constant(double value) {
  return [=](const InitContext&) { return value; };
}
inline Initializer uniform(double low, double high) {
  return [=](const InitContext& at) { return low + (high - low) * at.uniform(); };
}
inline Initializer normal(double deviation) {
  return [=](const InitContext& at) { return deviation * at.normal(); };
}
/// Normal, drawn again while it lies more than two deviations from zero.
inline Initializer truncated_normal(double deviation) {
  return [=](const InitContext& at) {
    double value = at.normal();
    for (std::uint64_t attempt = 1; std::abs(value) > 2; ++attempt) value = at.normal(attempt);
    return deviation * value;
  };
}

// These have a variance of 2 / (fan_in + fan_out), 2 / fan_in and 1 / fan_in.

inline Initializer xavier_uniform() {
  return [](const InitContext& at) { return (2 * at.uniform() - 1) * std::sqrt(6 / (at.fan_out + at.fan_in)); };
}
inline Initializer xavier_normal() {
  return [](const InitContext& at) { return at.normal() * std::sqrt(2 / (at.fan_out + at.fan_in)); };
}
inline Initializer kaiming_uniform() {
  return [](const InitContext& at) { return (2 * at.uniform() - 1) * std::sqrt(6 / at.fan_in); };
}
inline Initializer kaiming_normal() {
  return [](const InitContext& at) { return at.normal() * std::sqrt(2 / at.fan_in); };
}
inline Initializer lecun_normal() {
  return [](const InitContext& at) { return at.normal() / std::sqrt(at.fan_in); };
}

}  // namespace init
}  // namespace heed::nn
