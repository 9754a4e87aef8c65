// The portable kernels of the output layer.
#pragma once

#include <numeric>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/portable/gemm.hpp>
#include <heed/backend/portable/rows.hpp>

namespace heed::detail {

/// Folds one stretch of a row of logits, the classes from `first` on, into the row's running summary.
template <class T>
struct LogitStrip {
  Index columns = 0, first = 0;
  const T* logits = nullptr;
  T *highest = nullptr, *mass = nullptr;  ///< the greatest logit, and the sum of exp(logit - highest)
  Index count = 0;                        ///< how many of the best to keep, in descending order; may be 0
  T* best = nullptr;
  std::int32_t* best_class = nullptr;

  /// For a logit above `best[count - 1]`.
  void insert(T logit, Index column) const {
    Index rank = count - 1;
    for (; rank > 0 && best[rank - 1] < logit; --rank) {
      best[rank] = best[rank - 1];
      best_class[rank] = best_class[rank - 1];
    }
    best[rank] = logit;
    best_class[rank] = static_cast<std::int32_t>(first + column);
  }
};

template <class T>
void scan_strip(const LogitStrip<T>& job) {
  const T highest = std::max(*job.highest, *std::max_element(job.logits, job.logits + job.columns));
  double mass = *job.mass * std::exp(*job.highest - highest);
  for (Index j = 0; j < job.columns; ++j) {
    mass += std::exp(job.logits[j] - highest);
    if (job.count > 0 && job.logits[j] > job.best[job.count - 1]) job.insert(job.logits[j], j);
  }
  *job.highest = highest;
  *job.mass = static_cast<T>(mass);
}

inline void check_targets(const Index* targets, Index rows, const Bounds& classes) {
  for (Index row = 0; row < rows; ++row) {
    if (targets[row] != -1) classes.checked(targets[row]);
  }
}

template <class T>
void check_targets(const CrossEntropy<T>& job) {
  check_targets(job.targets, job.rows, {"OutputLayer", job.axis, job.classes});
  const std::span all(job.targets, job.rows);
  if (job.r_drop != 0 && !std::ranges::equal(all.first(all.size() / 2), all.subspan(all.size() / 2)))
    throw_fault(ValueFault::unlike_targets);
}

/// Writes the logits of some rows, for `columns` classes from `first` on.
template <class T>
void compute_logits(const ScanLogits<T>& job, Index top, Index rows, Index first, Index columns, T* logits) {
  Gemm<T> product{rows,   columns, job.width, {job.x + top * job.width, job.width}, {},
                  logits, columns, false,     job.bias ? job.bias + first : nullptr};
  if constexpr (std::is_same_v<T, float>) {
    if (job.packed) return HostMatrix::of(job.packed).multiply(product, first);
  }
  product.b = Matrix<T>{job.weight, job.width}.from(first, 0).transposed();
  launch(product);
}

/// Computes the logits in stretches that stay in cache.
template <class T>
void scan_in_strips(const ScanLogits<T>& job, void (*scan)(const LogitStrip<T>&)) {
  constexpr Index stretch = 8 * HostMatrix::column_step;
  constexpr Index most_rows = 128;
  if (job.targets) check_targets(job.targets, job.rows, {"OutputLayer", job.axis, job.classes});
  std::fill_n(job.best, job.rows * job.count, -std::numeric_limits<T>::infinity());
  std::fill_n(job.best_class, job.rows * job.count, 0);
  PoolVector<T> highest(job.rows, std::numeric_limits<T>::lowest()), mass(job.rows, 0);
  const Scratch<T> logits(most_rows * stretch);
  for (Index top = 0; top < job.rows; top += most_rows) {
    const Index height = std::min(most_rows, job.rows - top);
    // Few rows take several stretches in one product. The scan's stretches stay the same, and so does its rounding.
    const Index reach = most_rows / height * stretch;
    for (Index first = 0; first < job.classes; first += reach) {
      const Index columns = std::min(reach, job.classes - first);
      compute_logits(job, top, height, first, columns, logits.data());
      for (Index at = 0; job.cap > 0 && at < height * columns; ++at)
        logits.data()[at] = soft_capped(logits.data()[at], job.cap);
      for (Index row = top; row < top + height; ++row) {
        const T* line = logits.data() + (row - top) * columns;
        if (job.all) std::copy_n(line, columns, job.all + row * job.classes + first);
        if (const Index at = job.targets ? job.targets[row] - first : -1; at >= 0 && at < columns)
          job.of_targets[row] = line[at];
        for (Index at = 0; at < columns; at += stretch) {
          scan({std::min(stretch, columns - at), first + at, line + at, &highest[row], &mass[row], job.count,
                job.best + row * job.count, job.best_class + row * job.count});
        }
      }
    }
  }
  for (Index row = 0; row < job.rows; ++row) {
    const T log_sum_exp = highest[row] + std::log(mass[row]);
    const auto normalise = [log_sum_exp](T& logit) { logit -= log_sum_exp; };
    visit_run(normalise, job.count, Run<T>{job.best + row * job.count, 1});
    if (job.all) visit_run(normalise, job.classes, Run<T>{job.all + row * job.classes, 1});
    if (job.targets) job.of_targets[row] = job.targets[row] < 0 ? 0 : job.of_targets[row] - log_sum_exp;
  }
}

template <class T>
void portable(const ScanLogits<T>& job) {
  scan_in_strips(job, scan_strip<T>);
}

/// Turns a row of logits into the gradient of its loss, and returns the loss.
template <class T>
double cross_entropy_row(const CrossEntropy<T>& job, T* row, Index target) {
  const Index n = job.classes;
  T highest = row[0];
  T mass = 0;
  scan_strip(LogitStrip<T>{.columns = n, .logits = row, .highest = &highest, .mass = &mass});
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
  check_targets(job);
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
      for (Index j = 0; job.cap > 0 && j < n; ++j) other.data()[j] = row[j] = soft_capped(row[j], job.cap);
      *job.loss += cross_entropy_row(job, row, job.targets[first + i]);
      for (Index j = 0; job.cap > 0 && j < n; ++j) row[j] *= soft_cap_slope(other.data()[j], job.cap);
      if (job.r_drop == 0) continue;
      // With one target, two rows' gradients differ as their probabilities do.
      const Matrix<T> twin{job.x + (first + i + job.rows / 2) % job.rows * job.width, job.width};
      portable(Gemm<T>{1, n, job.width, twin, weight.transposed(), other.data(), n, false, job.bias});
      cross_entropy_row(job, other.data(), job.targets[first + i]);
      for (Index j = 0; j < n; ++j) row[j] += job.r_drop * (row[j] - other.data()[j]);
    }
    portable(Gemm<T>{rows, job.width, n, d_logits, weight, job.dx + first * job.width, job.width, true});
    if (job.d_weight) portable(Gemm<T>{n, job.width, rows, d_logits.transposed(), x, job.d_weight, job.width, true});
    if (job.d_bias) portable(SumRows<T>{rows, n, logits.data(), n, job.d_bias});
  }
}

}  // namespace heed::detail
