// The output layer: its loss, and its scan of logits.
#pragma once

#include "device/cuda/kernels/layers.hpp"
#include "device/cuda/kernels/narrow_matrix.hpp"
#include "device/cuda/kernels/ordering.hpp"

namespace heed::detail::cuda {

/// How many rows of logits are held at a time: those that fit into 1/64 of the GPU's memory.
inline Index logit_rows(Index stride) {
  return std::max<Index>(2, static_cast<Index>(Card::instance().info.memory / 64 / sizeof(float)) / stride);
}

inline void cap_logits(float* logits, Index rows, Index classes, Index stride, float cap) {
  if (cap == 0) return;
  for_each_index(rows * classes, [=] __device__(Index at) {
    float& logit = logits[at / classes * stride + at % classes];
    logit = soft_capped(logit, cap);
  });
}

/// Turns `rows` rows of logits, those from `first` on, into the gradients of their losses.
inline void logits_to_gradients(const CrossEntropy<float>& job, Index first, Index rows, float* logits, Index stride,
                                double* losses) {
  const Range range({"OutputLayer", job.axis, job.classes});
  for_each_row(rows, job.classes, [=] __device__(Index i, Team team) {
    const Index n = job.classes, target = job.targets[first + i];
    const bool counts = target != -1 && range.has(target);
    float* row = logits + i * stride;
    const Normaliser normaliser(team, row, n);
    const auto wanted = [&](Index j) { return job.smoothing / n + (j == target ? 1 - job.smoothing : 0); };
    const auto loss =
        team.sum<float>(n, [&](Index j) { return wanted(j) > 0 ? wanted(j) * (normaliser.highest - row[j]) : 0; });
    if (team.lane == 0) losses[first + i] = counts ? loss + std::log(normaliser.mass) : 0;
    for (Index j = team.lane; j < n; j += team.size)
      row[j] = counts ? job.scale * (normaliser.probability(row[j]) - wanted(j)) * soft_cap_slope(row[j], job.cap) : 0;
  });
}

/// With one target, the gradients of two rows differ as their probabilities do. The twins follow the `rows` rows.
inline void add_r_drop(const CrossEntropy<float>& job, Index first, Index rows, float* gradients, Index stride) {
  const Faults faults;
  for_each_index(rows * job.classes, [=] __device__(Index at) {
    const Index i = at / job.classes, j = at % job.classes;
    if (j == 0 && job.targets[first + i] != job.targets[first + i + job.rows / 2])
      faults.report(ValueFault::unlike_targets);
    float &own = gradients[i * stride + j], &twin = gradients[(rows + i) * stride + j];
    const float pull = job.r_drop * (own - twin);
    own += pull;
    twin -= pull;
  });
}

inline void cross_entropy(const CrossEntropy<float>& job, bool bfloat16) {
  if (job.r_drop != 0 && job.rows % 2 != 0) throw_fault(ValueFault::unlike_targets);
  const Index n = job.classes, width = job.width, stride = padded(n);
  const Index halves = job.r_drop != 0 ? 2 : 1, half = job.rows / halves;
  const Index step = std::min(half, logit_rows(stride) / halves);
  const Buffer<float> logits(halves * step * stride);
  const Buffer<double> buffer(job.rows);
  double* losses = buffer.data();
  const Matrix<float> weight{job.weight, width};
  for (Index top = 0; top < half; top += step) {
    const Index rows = std::min(step, half - top);
    for (Index part = 0; part < halves; ++part) {
      const Index first = part * half + top;
      float* own = logits.data() + part * rows * stride;
      product({rows, n, width, {job.x + first * width, width}, weight.transposed(), own, stride, false, job.bias},
              bfloat16);
      cap_logits(own, rows, n, stride, job.cap);
      logits_to_gradients(job, first, rows, own, stride, losses);
    }
    if (halves == 2) add_r_drop(job, top, rows, logits.data(), stride);
    for (Index part = 0; part < halves; ++part) {
      const Index first = part * half + top;
      const Matrix<float> d_logits{logits.data() + part * rows * stride, stride}, x{job.x + first * width, width};
      product({rows, width, n, d_logits, weight, job.dx + first * width, width, true}, bfloat16);
      if (job.d_weight) product({n, width, rows, d_logits.transposed(), x, job.d_weight, width, true}, bfloat16);
      if (job.d_bias) sum_rows({rows, n, d_logits.data, stride, job.d_bias});
    }
  }
  fold_rows(
      1, job.rows, 0.0, Sum(), [=] __device__(Index, Index row) { return losses[row]; },
      [loss = job.loss] __device__(Index, double total) { *loss += total; });
}

inline void scan_logits(const ScanLogits<float>& job, bool bfloat16) {
  const Index n = job.classes, stride = padded(n), step = std::min(job.rows, logit_rows(stride));
  std::optional<Buffer<float>> room;
  const Matrix<float> weight{job.packed ? widened(job.packed, room) : job.weight, job.width};
  const Buffer<float> buffer(step * stride);
  const Buffer<Normaliser> of_rows(step);
  float* logits = buffer.data();
  Normaliser* normalisers = of_rows.data();
  const Range range({"OutputLayer", job.axis, n});
  for (Index top = 0; top < job.rows; top += step) {
    const Index rows = std::min(step, job.rows - top);
    const Matrix<float> x{job.x + top * job.width, job.width};
    product({rows, n, job.width, x, weight.transposed(), logits, stride, false, job.bias}, bfloat16);
    cap_logits(logits, rows, n, stride, job.cap);
    for_each_row(rows, n, [=] __device__(Index i, Team team) {
      const float* row = logits + i * stride;
      const Normaliser normaliser(team, row, n);
      for (Index j = team.lane; job.all && j < n; j += team.size)
        job.all[(top + i) * n + j] = normaliser.log_probability(row[j]);
      if (team.lane > 0) return;
      normalisers[i] = normaliser;
      if (job.targets == nullptr) return;
      const Index target = job.targets[top + i];
      job.of_targets[top + i] = target != -1 && range.has(target) ? normaliser.log_probability(row[target]) : 0;
    });
    first_in_order(
        rows, n, job.count, [=] __device__(Index i, Index j) { return ~order_key(logits[i * stride + j]); },
        [=] __device__(Index i, Index rank, Index j) {
          job.best[(top + i) * job.count + rank] = normalisers[i].log_probability(logits[i * stride + j]);
          job.best_class[(top + i) * job.count + rank] = static_cast<std::int32_t>(j);
        });
  }
}

}  // namespace heed::detail::cuda
