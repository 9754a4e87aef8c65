// What activations and dropout do to one element, on any device.
#pragma once

#include <cmath>
#include <numbers>

#include <heed/backend/layer_jobs.hpp>

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

namespace heed::detail {

/// Every activation is x times a gate.
template <class T>
struct GateAndSlope {
  T gate, slope;
};

template <class T>
HEED_HOST_DEVICE GateAndSlope<T> gate_of(Activation function, T x) {
  constexpr T inv_sqrtpi = std::numbers::inv_sqrtpi_v<T>, sqrt2 = std::numbers::sqrt2_v<T>;
  if (function == Activation::relu) return {x > 0 ? T{1} : T{0}, 0};
  if (function == Activation::gelu) return {std::erfc(-x / sqrt2) / 2, std::exp(-x * x / 2) * inv_sqrtpi / sqrt2};
  const bool is_swish = function == Activation::swish;
  const T c = 2 * sqrt2 * inv_sqrtpi;
  const T sigmoid = 1 / (1 + std::exp(is_swish ? -x : -c * (x + T(0.044715) * x * x * x)));
  return {sigmoid, sigmoid * (1 - sigmoid) * (is_swish ? 1 : c * (1 + 3 * T(0.044715) * x * x))};
}

template <class T>
HEED_HOST_DEVICE void activate_element(const Activate<T>& job, Index i) {
  const T x = job.x[i];
  if (job.dy) {
    job.y[i] = (job.function == Activation::relu ? x > 0 : x) * job.dy[i] + (job.base ? job.base[i] : 0);
    return;
  }
  const auto [open, slope] = gate_of(job.function, x);
  const T factor = job.gate ? job.gate[i] : 1;
  job.y[i] = x * open * factor;
  if (job.slopes) job.slopes[i] = (open + x * slope) * factor;
  if (job.ungated) job.ungated[i] = x * open;
}

/// Dropout on elements that share a key, from place `first` of their mask on.
template <class T>
struct DropoutStrip {
  Index count = 0;
  const T *x = nullptr, *base = nullptr;
  T* y = nullptr;
  float rate = 0;
  std::uint64_t key = 0;
  Index first = 0;

  static constexpr std::uint32_t first_multiplier = 0x7feb352dU, second_multiplier = 0x846ca68bU;

  /// An element is dropped if its 32 random bits lie below this.
  HEED_HOST_DEVICE std::uint32_t threshold() const {
    return static_cast<std::uint32_t>(static_cast<double>(rate) * 0x1p32);
  }

  /// What becomes of `value` as element `i`.
  HEED_HOST_DEVICE T dropped(T value, Index i) const {
    std::uint32_t bits = static_cast<std::uint32_t>(first + i) + static_cast<std::uint32_t>(key);
    bits = (bits ^ (bits >> 16)) * first_multiplier + static_cast<std::uint32_t>(key >> 32);
    bits = (bits ^ (bits >> 15)) * second_multiplier;
    return bits < threshold() ? 0 : value * (1 / (1 - static_cast<T>(rate)));
  }
};

/// What drops some of one query's weights, or of their gradients.
template <class T>
HEED_HOST_DEVICE DropoutStrip<T> dropout_of(const Attention<T>& job, Index b, Index h, Index query,
                                            const T* from = nullptr, T* to = nullptr) {
  const bool by_row = job.dropout.count > 1;
  const Index row = ((by_row ? 0 : b * job.heads) + h) * job.queries + query;
  const std::uint64_t key = job.dropout.key(by_row ? b : 0);
  return {job.keys, from, nullptr, to, job.dropout.rate, key, job.dropout_first + row * job.keys};
}

}  // namespace heed::detail

#undef HEED_HOST_DEVICE
