// The portable attention kernels, a query at a time on the BLAS.
#pragma once

#include <limits>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/portable/rows.hpp>
#include <heed/backend/xtensor_blas.hpp>

namespace heed::detail {

template <class T, class Visit>
void for_each_query(const Attention<T>& job, const Visit& visit) {
  Index row = 0;
  for (Index b = 0; b < job.batch; ++b) {
    for (Index h = 0; h < job.heads; ++h) {
      for (Index i = 0; i < job.queries; ++i) visit(b, h, i, row++);
    }
  }
}

template <class T>
T dot(Index count, const T* x, const T* y) {
  T result = 0;
  cxxblas::dot<int>(static_cast<int>(count), x, 1, y, 1, result);
  return result;
}

/// y += factor x
template <class T>
void axpy(Index count, T factor, const T* x, T* y) {
  cxxblas::axpy<int>(static_cast<int>(count), factor, x, 1, y, 1);
}

template <class T>
T score_of(const Attention<T>& job, Index b, Index h, Index i, Index j) {
  return soft_capped(job.scale * dot(job.depth, job.q.at(b, h, i), job.key_row(job.k, b, h, j)), job.cap);
}

template <class T>
void query_weights(const Attention<T>& job, Index b, Index h, Index i, T* weights) {
  for (Index j = 0; j < job.keys; ++j) {
    weights[j] = score_of(job, b, h, i, j);
    if (job.bias.data) weights[j] += std::max(job.bias.at(b, h, i)[j], std::numeric_limits<T>::lowest());
    if (job.hides(b, i, j)) weights[j] = std::numeric_limits<T>::lowest();
    if (job.rules_out(b, i, j)) weights[j] = -std::numeric_limits<T>::infinity();
  }
  if (job.keys == 0) return;
  const T highest = *std::max_element(weights, weights + job.keys);
  double sum = 0;
  for (Index j = 0; j < job.keys; ++j) sum += weights[j] = std::exp(weights[j] - highest);
  for (Index j = 0; j < job.keys; ++j) weights[j] /= static_cast<T>(sum);
}

template <class T>
void portable(const Attention<T>& job) {
  if (job.query_offsets) {
    for (Index b = 0; b < job.batch; ++b) portable(job.sequence(b));
    return;
  }
  const Scratch<T> scratch(job.keys);
  T* weights = scratch.data();
  for_each_query(job, [&](Index b, Index h, Index i, Index row) {
    query_weights(job, b, h, i, weights);
    if (job.weights) std::copy_n(weights, job.keys, job.weights + row * job.keys);
    if (job.dropout.rate > 0) drop(dropout_of(job, b, h, i, weights, weights));
    std::fill_n(job.out.at(b, h, i), job.depth, T{0});
    for (Index j = 0; j < job.keys; ++j) axpy(job.depth, weights[j], job.key_row(job.v, b, h, j), job.out.at(b, h, i));
  });
}

template <class T>
void portable(const AttentionBackward<T>& job) {
  const Attention<T>& f = job.forward;
  if (f.query_offsets) {
    for (Index b = 0; b < f.batch; ++b) portable(job.sequence(b));
    return;
  }
  const Scratch<T> scratch(3 * f.keys);
  T *d_weights = scratch.data(), *kept = d_weights + f.keys, *weights = kept + f.keys;
  for_each_query(f, [&](Index b, Index h, Index i, Index) {
    const Index shared = h / f.group;
    query_weights(f, b, h, i, weights);
    const T* d_out = job.d_out.at(b, h, i);
    for (Index j = 0; j < f.keys; ++j) d_weights[j] = dot(f.depth, d_out, f.v.at(b, shared, j));
    if (f.dropout.rate > 0) {
      drop(dropout_of(f, b, h, i, d_weights, d_weights));
      drop(dropout_of(f, b, h, i, weights, kept));
    }
    const T mean = dot(f.keys, weights, d_weights);
    for (Index j = 0; j < f.keys; ++j) {
      const T d_score = f.hides(b, i, j) ? 0 : weights[j] * (d_weights[j] - mean);
      if (job.d_bias.data) job.d_bias.at(b, h, i)[j] += d_score;
      axpy(f.depth, f.dropout.rate > 0 ? kept[j] : weights[j], d_out, job.dv.at(b, shared, j));
      const T d_dot = f.scale * d_score * (f.cap > 0 ? soft_cap_slope(score_of(f, b, h, i, j), f.cap) : 1);
      axpy(f.depth, d_dot, f.k.at(b, shared, j), job.dq.at(b, h, i));
      axpy(f.depth, d_dot, f.q.at(b, h, i), job.dk.at(b, shared, j));
    }
  });
}

template <class T>
void portable(const Rotate<T>& job) {
  for (Index row = 0; row < job.batch * job.heads * job.positions; ++row) {
    const Index b = row / job.positions / job.heads, h = row / job.positions % job.heads, at = row % job.positions;
    const T* x = job.x.at(b, h, at);
    T* y = job.y.at(b, h, at);
    for (Index i = 0, j = job.pairs; i < job.pairs; ++i, ++j) {
      const T cosine = job.cosines[at * job.pairs + i], sine = job.direction * job.sines[at * job.pairs + i];
      y[i] = (job.accumulate ? y[i] : 0) + x[i] * cosine - x[j] * sine;
      y[j] = (job.accumulate ? y[j] : 0) + x[j] * cosine + x[i] * sine;
    }
  }
}

}  // namespace heed::detail
