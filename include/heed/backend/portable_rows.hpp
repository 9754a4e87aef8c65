// The default kernels that work a row or an element at a time. The tuned kernels are tested against them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include <heed/backend/kernel_table.hpp>
#include <heed/backend/xtensor.hpp>

namespace heed::detail {

template <class T>
auto xt_row(T* data, Index count) {
  const auto size = static_cast<std::size_t>(count);
  return xt::adapt(std::move(data), size, xt::no_ownership(), std::array{size});  // NOLINT(performance-move-const-arg)
}

template <class T>
void portable(const SumRows<T>& job) {
  for (Index i = 0; i < job.rows; ++i) {
    for (Index j = 0; j < job.columns; ++j) job.sums[j] += job.x[i * job.x_stride + j];
  }
}

template <class T>
void portable(const Softmax<T>& job) {
  for (Index i = 0; i < job.rows && job.columns > 0; ++i) {
    const T* x = job.x + i * job.columns;
    T* y = job.y + i * job.columns;
    const T highest = *std::max_element(x, x + job.columns);
    double sum = 0;
    for (Index j = 0; j < job.columns; ++j) sum += y[j] = std::exp(x[j] - highest);
    for (Index j = 0; j < job.columns; ++j) y[j] /= static_cast<T>(sum);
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

template <class T>
void portable(const Dropout<T>& job) {
  const T boost = 1 / (1 - static_cast<T>(job.rate));
  for (Index i = 0; i < job.count; ++i) {
    std::uint32_t bits = static_cast<std::uint32_t>(job.first + i) + static_cast<std::uint32_t>(job.key);
    bits = (bits ^ (bits >> 16)) * job.multipliers[0] + static_cast<std::uint32_t>(job.key >> 32);
    bits = (bits ^ (bits >> 15)) * job.multipliers[1];
    job.y[i] = (job.base ? job.base[i] : 0) + (bits < job.threshold() ? 0 : job.x[i] * boost);
  }
}

template <class T>
void portable(const MergeGradients<T>& job) {
  for (Index i = 0; i < job.count; ++i) {
    for (Index source = 0; source < job.sources; ++source) job.total[i] += std::exchange(job.others[source][i], 0);
  }
}

template <class T>
void portable(const SumSquares<T>& job) {
  for (Index i = 0; i < job.count; ++i) *job.sum += job.x[i] * job.x[i];
}

template <class T>
void portable(const AdamStep<T>& job) {
  const auto first_debias = static_cast<T>(1 - std::pow(job.beta1, job.step));
  const auto second_debias = static_cast<T>(1 - std::pow(job.beta2, job.step));
  auto values = xt_row(job.values, job.count), gradient = xt_row(job.gradient, job.count);
  auto m = xt_row(job.first_moment, job.count), v = xt_row(job.second_moment, job.count);
  xt::noalias(m) = job.beta1 * m + (1 - job.beta1) * gradient;
  xt::noalias(v) = job.beta2 * v + (1 - job.beta2) * gradient * gradient;
  xt::noalias(values) = (1 - job.rate * job.weight_decay) * values -
                        job.rate / first_debias * m / (xt::sqrt(v / second_debias) + job.epsilon);
  gradient.fill(0);
}

}  // namespace heed::detail
