// Softmax, norms, activations, dropout and rotary positions.
#pragma once

#include <heed/backend/layer_elements.hpp>

#include "device/cuda/kernels/reductions.hpp"

namespace heed::detail::cuda {

/// The greatest element of a row, and the sum of the exponentials of the differences from it.
struct Normaliser {
  float highest, mass;

  __device__ Normaliser(Team team, const float* x, Index columns)
      : highest(team.fold(columns, -infinity, Max(), [&](Index j) { return x[j]; })),
        mass(team.sum<float>(columns, [&](Index j) { return std::exp(x[j] - highest); })) {}

  __device__ float probability(float x) const { return std::exp(x - highest) / mass; }
  __device__ float log_probability(float x) const { return x - highest - std::log(mass); }
};

inline void softmax(const Softmax<float>& job) {
  for_each_row(job.rows, job.columns, [=] __device__(Index row, Team team) {
    const float* x = job.x + row * job.columns;
    const Normaliser normaliser(team, x, job.columns);
    for (Index j = team.lane; j < job.columns; j += team.size)
      job.y[row * job.columns + j] = job.log ? normaliser.log_probability(x[j]) : normaliser.probability(x[j]);
  });
}

inline void softmax_backward(const SoftmaxBackward<float>& job) {
  for_each_row(job.rows, job.columns, [=] __device__(Index row, Team team) {
    const float *dy = job.dy + row * job.columns, *y = job.y + row * job.columns;
    const auto mean = team.sum<float>(job.columns, [&](Index j) { return dy[j] * y[j]; });
    for (Index j = team.lane; j < job.columns; j += team.size) job.dx[row * job.columns + j] = y[j] * (dy[j] - mean);
  });
}

inline void norm(const Norm<float>& job) {
  for_each_row(job.rows, job.columns, [=] __device__(Index row, Team team) {
    const Index n = job.columns;
    const float* x = job.x + row * n;
    const float mean = job.bias ? team.sum<float>(n, [&](Index j) { return x[j]; }) / n : 0;
    const float variance = team.sum<float>(n, [&](Index j) { return (x[j] - mean) * (x[j] - mean); }) / n;
    const float scale = 1 / std::sqrt(variance + job.epsilon);
    for (Index j = team.lane; j < n; j += team.size)
      job.y[row * n + j] = (x[j] - mean) * scale * job.gain[j] + (job.bias ? job.bias[j] : 0);
    if (team.lane > 0) return;
    job.moments[2 * row] = mean;
    job.moments[2 * row + 1] = scale;
  });
}

inline void norm_backward(const NormBackward<float>& job) {
  const Index n = job.columns;
  const auto normal = [=] __device__(Index row, Index j) {
    return (job.x[row * n + j] - job.moments[2 * row]) * job.moments[2 * row + 1];
  };
  add_column_sums(job.rows, n, job.d_gain,
                  [=] __device__(Index i, Index j) { return job.dy[i * n + j] * normal(i, j); });
  if (job.d_bias) sum_rows({job.rows, n, job.dy, n, job.d_bias});
  for_each_row(job.rows, n, [=] __device__(Index row, Team team) {
    const auto d_normal = [&](Index j) { return job.dy[row * n + j] * job.gain[j]; };
    const float shift = job.d_bias ? team.sum<float>(n, d_normal) / n : 0;
    const float stretch = team.sum<float>(n, [&](Index j) { return d_normal(j) * normal(row, j); }) / n;
    for (Index j = team.lane; j < n; j += team.size) {
      float& dx = job.dx[row * n + j];
      dx = (job.accumulate ? dx : 0) + job.moments[2 * row + 1] * (d_normal(j) - shift - normal(row, j) * stretch);
    }
  });
}

inline void activate(const Activate<float>& job) {
  for_each_index(job.count, [=] __device__(Index i) { activate_element(job, i); });
}

inline void dropout(const Dropout<float>& job) {
  for_each_index(job.count, [=] __device__(Index i) {
    float value = job.x[i];
    if (job.draw.rate > 0) {
      const bool packed = job.offsets && job.draw.count > 1;
      const auto start = [&](Index s) { return packed ? job.offsets[s] * job.width : job.count / job.draw.count * s; };
      const Index sequence = first_where(job.draw.count - 1, [&](Index s) { return start(s + 1) > i; });
      value =
          DropoutStrip<float>{.rate = job.draw.rate, .key = job.draw.key(sequence)}.dropped(value, i - start(sequence));
    }
    job.y[i] = (job.base ? job.base[i] : 0) + value;
  });
}

inline void rotate(const Rotate<float>& job) {
  for_each_index(job.batch * job.heads * job.positions * job.pairs, [=] __device__(Index at) {
    const Index row = at / job.pairs, i = at % job.pairs, j = i + job.pairs, position = row % job.positions;
    const Index b = row / job.positions / job.heads, h = row / job.positions % job.heads;
    const float* x = job.x.at(b, h, position);
    float* y = job.y.at(b, h, position);
    const float cosine = job.cosines[position * job.pairs + i],
                sine = job.direction * job.sines[position * job.pairs + i];
    y[i] = (job.accumulate ? y[i] : 0) + x[i] * cosine - x[j] * sine;
    y[j] = (job.accumulate ? y[j] : 0) + x[j] * cosine + x[i] * sine;
  });
}

}  // namespace heed::detail::cuda
