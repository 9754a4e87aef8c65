// The default attention kernels, a query at a time.
#pragma once

#include <limits>
#include <numeric>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/portable_rows.hpp>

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
void portable(const Attention<T>& job) {
  const Scratch<T> scratch(job.keys);
  for_each_query(job, [&](Index b, Index h, Index i, Index row) {
    T* weights = job.weights ? job.weights + row * job.keys : scratch.data();
    const auto holder = [&](Index j) { return job.rows ? job.rows[b * job.keys + j] : b; };
    const T* q = job.q.at(b, h, i);
    for (Index j = 0; j < job.keys; ++j) {
      weights[j] = job.scale * std::inner_product(q, q + job.depth, job.k.at(holder(j), h, j), T{0});
      if (job.bias) weights[j] += job.bias[(h * job.queries + i) * job.keys + j];
      if (job.visible && !job.visible[b * job.keys + j]) weights[j] = std::numeric_limits<T>::lowest();
      if (job.causal && j > i + job.keys - job.queries) weights[j] = -std::numeric_limits<T>::infinity();
    }
    portable(Softmax<T>{1, job.keys, weights, weights});
    T* out = job.out.at(b, h, i);
    std::fill_n(out, job.depth, T{0});
    for (Index j = 0; j < job.keys; ++j) {
      const T* v = job.v.at(holder(j), h, j);
      for (Index d = 0; d < job.depth; ++d) out[d] += weights[j] * v[d];
    }
  });
}

template <class T>
void portable(const AttentionBackward<T>& job) {
  const Attention<T>& f = job.forward;
  const Scratch<T> scratch(f.keys);
  T* d_weights = scratch.data();
  for_each_query(f, [&](Index b, Index h, Index i, Index row) {
    const T* weights = f.weights + row * f.keys;
    const T* d_out = job.d_out.at(b, h, i);
    for (Index j = 0; j < f.keys; ++j) d_weights[j] = std::inner_product(d_out, d_out + f.depth, f.v.at(b, h, j), T{0});
    const T mean = std::inner_product(weights, weights + f.keys, d_weights, T{0});
    for (Index j = 0; j < f.keys; ++j) {
      const bool hidden = f.visible && !f.visible[b * f.keys + j];
      const T d_score = hidden ? 0 : weights[j] * (d_weights[j] - mean);
      if (job.d_bias) job.d_bias[(h * f.queries + i) * f.keys + j] += d_score;
      for (Index d = 0; d < f.depth; ++d) {
        job.dv.at(b, h, j)[d] += weights[j] * d_out[d];
        job.dq.at(b, h, i)[d] += f.scale * d_score * f.k.at(b, h, j)[d];
        job.dk.at(b, h, j)[d] += f.scale * d_score * f.q.at(b, h, i)[d];
      }
    }
  });
}

}  // namespace heed::detail
