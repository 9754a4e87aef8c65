// The default kernels of the output layer.
#pragma once

#include <numeric>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/portable_gemm.hpp>
#include <heed/backend/portable_rows.hpp>

namespace heed::detail {

template <class T>
void portable(const ScanLogits<T>& job) {
  const T highest = std::max(*job.highest, *std::max_element(job.logits, job.logits + job.columns));
  double mass = *job.mass * std::exp(*job.highest - highest);
  for (Index j = 0; j < job.columns; ++j) {
    mass += std::exp(job.logits[j] - highest);
    if (job.count > 0 && job.logits[j] > job.best[job.count - 1]) job.insert(job.logits[j], j);
  }
  *job.highest = highest;
  *job.mass = static_cast<T>(mass);
}

/// Turns a row of logits into the gradient of its loss, and returns the loss.
template <class T>
double cross_entropy_row(const CrossEntropy<T>& job, T* row, Index target) {
  const Index n = job.classes;
  T highest = row[0];
  T mass = 0;
  portable(ScanLogits<T>{.columns = n, .logits = row, .highest = &highest, .mass = &mass});
  const T log_sum_exp = highest + std::log(mass);
  const double mean_logit = std::accumulate(row, row + n, 0.0) / static_cast<double>(n);
  const double loss = log_sum_exp - (1 - job.smoothing) * row[target] - job.smoothing * mean_logit;
  for (Index j = 0; j < n; ++j)
    row[j] = job.scale * (std::exp(row[j] - log_sum_exp) - job.smoothing / static_cast<T>(n));
  row[target] -= job.scale * (1 - job.smoothing);
  return loss;
}

template <class T>
void portable(const CrossEntropy<T>& job) {
  constexpr Index block = 64;
  const Index n = job.classes;
  const Scratch<T> logits(block * n);
  const Scratch<T> other(n);
  const Matrix<T> weight{job.weight, job.width};
  const Matrix<T> d_logits{logits.data(), n};
  for (Index first = 0; first < job.rows; first += block) {
    const Index rows = std::min(block, job.rows - first);
    const Matrix<T> x{job.x + first * job.width, job.width};
    portable(Gemm<T>{rows, n, job.width, x, weight.transposed(), logits.data(), n, false, job.bias});
    for (Index i = 0; i < rows; ++i) {
      T* row = logits.data() + i * n;
      if (job.targets[first + i] < 0) {
        std::fill_n(row, n, T{0});
        continue;
      }
      *job.loss += cross_entropy_row(job, row, job.targets[first + i]);
      if (job.r_drop == 0) continue;
      // With one target, two rows' gradients differ as their probabilities do.
      const Matrix<T> twin{job.x + (first + i + job.rows / 2) % job.rows * job.width, job.width};
      portable(Gemm<T>{1, n, job.width, twin, weight.transposed(), other.data(), n, false, job.bias});
      cross_entropy_row(job, other.data(), job.targets[first + i]);
      for (Index j = 0; j < n; ++j) row[j] += job.r_drop * (row[j] - other.data()[j]);
    }
    portable(Gemm<T>{rows, job.width, n, d_logits, weight, job.dx + first * job.width, job.width, true});
    portable(Gemm<T>{n, job.width, rows, d_logits.transposed(), x, job.d_weight, job.width, true});
    if (job.d_bias) portable(SumRows<T>{rows, n, logits.data(), n, job.d_bias});
  }
}

}  // namespace heed::detail
