// The portable kernels of layers that work a row or an element at a time. The tuned kernels are tested against them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include <heed/backend/device.hpp>
#include <heed/backend/xtensor.hpp>

namespace heed::detail {

template <class T>
void portable(const SumRows<T>& job) {
  for (Index i = 0; i < job.rows; ++i) {
    for (Index j = 0; j < job.columns; ++j) job.sums[j] += job.x[i * job.x_stride + j];
  }
}

template <class T>
void portable(const Norm<T>& job) {
  const Index n = job.columns;
  for (Index i = 0; i < job.rows; ++i) {
    const auto x = xt_row(job.x + i * n, n);
    const T mean = job.bias ? xt::sum(x)() / static_cast<T>(n) : T{0};
    const T scale = 1 / std::sqrt(xt::sum(xt::square(x - mean))() / static_cast<T>(n) + job.epsilon);
    for (Index j = 0; j < n; ++j) job.y[i * n + j] = (x(j) - mean) * scale * job.gain[j] + (job.bias ? job.bias[j] : 0);
    job.moments[2 * i] = mean;
    job.moments[2 * i + 1] = scale;
  }
}

template <class T>
void portable(const NormBackward<T>& job) {
  const Index n = job.columns;
  for (Index i = 0; i < job.rows; ++i) {
    const T* dy = job.dy + i * n;
    const T scale = job.moments[2 * i + 1];
    const auto normal = [&](Index j) { return (job.x[i * n + j] - job.moments[2 * i]) * scale; };
    T shift = 0;
    T stretch = 0;
    for (Index j = 0; j < n; ++j) {
      if (job.d_bias) shift += dy[j] * job.gain[j] / static_cast<T>(n);
      stretch += dy[j] * job.gain[j] * normal(j) / static_cast<T>(n);
    }
    for (Index j = 0; j < n; ++j) {
      T& dx = job.dx[i * n + j];
      dx = (job.accumulate ? dx : 0) + scale * (dy[j] * job.gain[j] - shift - normal(j) * stretch);
      job.d_gain[j] += dy[j] * normal(j);
      if (job.d_bias) job.d_bias[j] += dy[j];
    }
  }
}

/// Every activation is x times a gate. Returns the gate and its derivative.
template <class T>
std::pair<T, T> gate(Activation function, T x) {
  using std::numbers::inv_sqrtpi_v, std::numbers::sqrt2_v;
  const auto sigmoid = [](T u, T du) {
    const T s = 1 / (1 + std::exp(-u));
    return std::pair<T, T>(s, s * (1 - s) * du);
  };
  if (function == Activation::relu) return {x > 0, 0};
  if (function == Activation::swish) return sigmoid(x, 1);
  if (function == Activation::gelu) {
    return {std::erfc(-x / sqrt2_v<T>) / 2, std::exp(-x * x / 2) * inv_sqrtpi_v<T> / sqrt2_v<T>};
  }
  const T c = 2 * sqrt2_v<T> * inv_sqrtpi_v<T>;
  return sigmoid(c * (x + T(0.044715) * x * x * x), c * (1 + 3 * T(0.044715) * x * x));
}

template <class T>
void portable(const Activate<T>& job) {
  for (Index i = 0; i < job.count; ++i) {
    const T x = job.x[i];
    if (job.dy) {
      job.y[i] = (job.function == Activation::relu ? x > 0 : x) * job.dy[i] + (job.base ? job.base[i] : 0);
      continue;
    }
    const auto [open, slope] = gate(job.function, x);
    const T factor = job.gate ? job.gate[i] : 1;
    job.y[i] = x * open * factor;
    if (job.slopes) job.slopes[i] = (open + x * slope) * factor;
    if (job.ungated) job.ungated[i] = x * open;
  }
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

  /// An element is dropped if its 32 random bits lie below this.
  std::uint32_t threshold() const { return static_cast<std::uint32_t>(static_cast<double>(rate) * 0x1p32); }
  static constexpr std::uint32_t multipliers[2] = {0x7feb352dU, 0x846ca68bU};
};

template <class T>
void drop(const DropoutStrip<T>& job) {
  const T boost = 1 / (1 - static_cast<T>(job.rate));
  for (Index i = 0; i < job.count; ++i) {
    std::uint32_t bits = static_cast<std::uint32_t>(job.first + i) + static_cast<std::uint32_t>(job.key);
    bits = (bits ^ (bits >> 16)) * job.multipliers[0] + static_cast<std::uint32_t>(job.key >> 32);
    bits = (bits ^ (bits >> 15)) * job.multipliers[1];
    job.y[i] = (job.base ? job.base[i] : 0) + (bits < job.threshold() ? 0 : job.x[i] * boost);
  }
}

template <class T>
void for_each_strip(const Dropout<T>& job, void (*kernel)(const DropoutStrip<T>&)) {
  if (job.draw.rate == 0) return kernel({job.count, job.x, job.base, job.y});
  const bool packed = job.offsets && job.draw.count > 1;
  const auto start = [&](Index i) { return packed ? job.offsets[i] * job.width : job.count / job.draw.count * i; };
  for (Index i = 0; i < job.draw.count; ++i) {
    const Index at = start(i);
    kernel({start(i + 1) - at, job.x + at, job.base ? job.base + at : nullptr, job.y + at, job.draw.rate,
            job.draw.key(i)});
  }
}

template <class T>
void portable(const Dropout<T>& job) {
  for_each_strip(job, drop<T>);
}

/// What drops some of one query's weights, or of their gradients.
template <class T>
DropoutStrip<T> dropout_of(const Attention<T>& job, Index b, Index h, Index query, const T* from = nullptr,
                           T* to = nullptr) {
  const bool by_row = job.dropout.count > 1;
  const Index row = ((by_row ? 0 : b * job.heads) + h) * job.queries + query;
  return {job.keys,
          from,
          nullptr,
          to,
          job.dropout.rate,
          job.dropout.key(by_row ? b : 0),
          job.dropout_first + row * job.keys};
}

}  // namespace heed::detail
