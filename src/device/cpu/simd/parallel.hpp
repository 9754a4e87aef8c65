// The kernels as the device has them: each cuts a large job into shares for the threads that are free.
#pragma once

#include "device/cpu/simd/cached_attention.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE::parallel {

/// What a kernel that is bound by memory spends on an element, in multiply-adds of a product.
inline constexpr Index element_cost = 8;

/// Moves on each pointer that is not null.
template <class... T>
void advance(Index by, T*&... pointers) {
  ((pointers = pointers ? pointers + by : nullptr), ...);
}

/// Calls `work(part, first)` with copies of `job`, whose member `size` is that of a share.
template <class Job, class Work>
void split(const Job& job, Index Job::*size, Index step, Index elements, const Work& work) {
  share_range(job.*size, step, elements * element_cost, [&](Index first, Index count) {
    Job part = job;
    part.*size = count;
    work(part, first);
  });
}

template <class Format>
void gemm(const Gemm<float>& job) {
  if (job.m <= job.n) {
    return share_columns(job, [](Gemm<float> part, Index first) {
      part.b = part.b.from(0, first);
      HWY_NAMESPACE::gemm<Format>(part);
    });
  }
  // Each thread reads the whole of one factor, which should be the smaller.
  split(job, &Gemm<float>::m, tile_rows, job.m * job.n * job.k / element_cost, [](Gemm<float> part, Index first) {
    part.a = part.a.from(first, 0);
    advance(first * part.c_stride, part.c);
    HWY_NAMESPACE::gemm<Format>(part);
  });
}

inline void sum_rows(const SumRows<float>& job) {
  split(job, &SumRows<float>::columns, line_floats, job.rows * job.columns / 4, [](SumRows<float> part, Index first) {
    advance(first, part.x, part.sums);
    HWY_NAMESPACE::sum_rows(part);
  });
}

inline void norm(const Norm<float>& job) {
  split(job, &Norm<float>::rows, 1, job.rows * job.columns, [](Norm<float> part, Index first) {
    advance(first * part.columns, part.x, part.y);
    advance(2 * first, part.moments);
    HWY_NAMESPACE::norm(part);
  });
}

/// The gains' gradients are sums over all rows, and keep their order by being shared out by columns.
inline void norm_backward(const NormBackward<float>& job) {
  std::atomic<bool> whole = false;
  split(job, &NormBackward<float>::rows, 1, job.rows * job.columns / 2, [&](NormBackward<float> part, Index first) {
    if (part.rows == job.rows) whole = true;
    advance(first * part.columns, part.x, part.dy, part.dx);
    advance(2 * first, part.moments);
    HWY_NAMESPACE::norm_backward(part, part.rows == job.rows);
  });
  if (whole) return;
  share_range(job.columns, line_floats, job.rows * job.columns * element_cost, [&](Index first, Index count) {
    NormBackward<float> part = job;
    advance(first, part.x, part.dy, part.d_gain, part.d_bias);
    norm_gains_backward(part, count);
  });
}

inline void activate(const Activate<float>& job) {
  split(job, &Activate<float>::count, line_floats, job.count, [](Activate<float> part, Index first) {
    advance(first, part.x, part.y, part.dy, part.base, part.slopes, part.gate, part.ungated);
    HWY_NAMESPACE::activate(part);
  });
}

inline void dropout(const DropoutStrip<float>& job) {
  split(job, &DropoutStrip<float>::count, line_floats, job.count, [](DropoutStrip<float> part, Index first) {
    advance(first, part.x, part.y, part.base);
    part.first += first;
    HWY_NAMESPACE::dropout(part);
  });
}

inline Index cost_of(const Attention<float>& job) {
  return 2 * job.batch * job.heads * job.queries * job.keys * job.depth;
}

/// Calls `kernel(batch, first, count)` on heads that are counted through all rows. Each packed sequence is a batch.
template <class Job>
void for_each_batch(const Job& job, const Attention<float>& forward, Index first, Index count,
                    void (*kernel)(const Job&, Index, Index)) {
  if (!forward.query_offsets) return kernel(job, first, count);
  for (const Index end = first + count; first < end;) {
    const Index head = first % forward.heads, some = std::min(forward.heads - head, end - first);
    kernel(job.sequence(first / forward.heads), head, some);
    first += some;
  }
}

inline void attention(const Attention<float>& job) {
  if (job.rows && job.queries < lanes) {
    return share_range(job.batch * job.queries * job.heads, job.group, cost_of(job) * element_cost,
                       [&](Index first, Index count) { attend_cached(job, first, count); });
  }
  share_range(job.batch * job.heads, 1, cost_of(job),
              [&](Index first, Index count) { for_each_batch(job, job, first, count, attend_heads); });
}

/// Heads that add to the same gradient stay on one thread: those of a group, and with a bias the same head of all rows.
inline void attention_backward(const AttentionBackward<float>& job) {
  const Attention<float>& f = job.forward;
  const Index passes = job.d_bias.data ? f.batch : 1, heads = job.d_bias.data ? f.heads : f.batch * f.heads;
  share_range(heads, f.group, 2 * cost_of(f), [&](Index first, Index count) {
    for (Index pass = 0; pass < passes; ++pass)
      for_each_batch(job, f, pass * heads + first, count, attend_heads_backward);
  });
}

inline void rotate(const Rotate<float>& job) {
  const Index heads = job.batch * job.heads;
  share_range(heads, 1, heads * job.positions * job.pairs * 2 * element_cost,
              [&](Index first, Index count) { rotate_heads(job, first, count); });
}

}  // namespace heed::detail::HWY_NAMESPACE::parallel
HWY_AFTER_NAMESPACE();
