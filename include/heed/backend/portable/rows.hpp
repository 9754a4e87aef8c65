// The portable kernels of layers that work a row or an element at a time. The tuned kernels are tested against them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <heed/backend/device.hpp>
#include <heed/backend/layer_elements.hpp>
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

template <class T>
void portable(const Activate<T>& job) {
  for (Index i = 0; i < job.count; ++i) activate_element(job, i);
}

template <class T>
void drop(const DropoutStrip<T>& job) {
  for (Index i = 0; i < job.count; ++i) job.y[i] = (job.base ? job.base[i] : 0) + job.dropped(job.x[i], i);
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

}  // namespace heed::detail
