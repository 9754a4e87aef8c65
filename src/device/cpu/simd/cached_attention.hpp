// Attention of a few queries to keys that lie scattered in a cache, where reading those takes the time.
#pragma once

#include "device/cpu/simd/attention.hpp"
#include "device/cpu/simd/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// Turns the dot products of one query into weights.
HWY_INLINE void weigh(const Attention<float>& job, Index b, Index h, Index i, float* row) {
  const Index at = (h * job.queries + i) * job.keys;
  cap_dots(job, row, job.keys);
  each_vector(job.keys, [&](auto part) HWY_ATTR {
    part.put(hn::MulAdd(part.get(row), splat(job.scale),
                        job.bias.data ? hn::Max(splat(lowest), part.get(job.bias.at(b, h, i))) : splat(0)),
             row);
  });
  for (Index j = 0; job.visible.data && j < job.keys; ++j)
    row[j] = job.hides(b, i, j) ? std::min(row[j], lowest) : row[j];
  if (job.window > 0 || job.documents || i + 1 < job.queries) {
    for (Index j = 0; j < job.keys; ++j) row[j] = job.rules_out(b, i, j) ? -infinity : row[j];
  }
  softmax_row(row, row, job.keys);
  if (job.weights) std::copy_n(row, job.keys, job.weights + b * job.heads * job.queries * job.keys + at);
  if (job.dropout.rate > 0) dropout(dropout_of(job, b, h, i, row, row));
}

/// The sums of four vectors' lanes.
HWY_INLINE void store_sums(Floats a, Floats b, Floats c, Floats d, float* to) {
  const Floats ac = hn::InterleaveLower(floats, a, c) + hn::InterleaveUpper(floats, a, c);
  const Floats bd = hn::InterleaveLower(floats, b, d) + hn::InterleaveUpper(floats, b, d);
  float blocks[lanes];
  store(hn::InterleaveLower(floats, ac, bd) + hn::InterleaveUpper(floats, ac, bd), blocks);
  const hn::FixedTag<float, 4> quad;
  auto sums = hn::LoadU(quad, blocks);
  for (Index at = 4; at < lanes; at += 4) sums += hn::LoadU(quad, blocks + at);
  hn::StoreU(sums, quad, to);
}

/// One query of one batch row, for the heads from `first` to below `end`. Each of its two passes reads a slot of the
/// cache once, and in order.
inline void attend_query(const Attention<float>& job, Index b, Index i, Index first, Index end) {
  constexpr Index ahead = 8;
  const Index stride = odd_lines(job.keys), group = job.group, depth = job.depth;
  const Scratch<float> memory((end - first) * stride);
  const auto weights = [&](Index h) { return memory.data() + (h - first) * stride; };
  const auto slot = [&](const HeadRows<const float>& x, Index j) {
    j = std::min(j, job.keys - 1);
    return x.at(job.rows[b * job.keys + j], first / group, j);
  };
  for (Index j = 0; j < job.keys; j += 4) {
    const float* keys[4] = {slot(job.k, j), slot(job.k, j + 1), slot(job.k, j + 2), slot(job.k, j + 3)};
    const HeadRows<const float>& next = j + ahead < job.keys ? job.k : job.v;
    for (Index h = first, at = 0; h < end; at += job.k.head_stride) {
      for (Index n = 0; n < 4; ++n)
        fetch(slot(next, j + ahead < job.keys ? j + ahead + n : j + ahead + n - job.keys) + at, depth);
      for (const Index last = h + group; h < last; ++h) {
        const float* q = job.q.at(b, h, i);
        Floats dots[4] = {splat(0), splat(0), splat(0), splat(0)};
        each_vector(depth, [&](auto part) HWY_ATTR {
          HEED_UNROLL
          for (Index n = 0; n < 4; ++n) dots[n] = hn::MulAdd(part.get(q), part.get(keys[n] + at), dots[n]);
        });
        store_sums(dots[0], dots[1], dots[2], dots[3], weights(h) + j);
      }
    }
  }
  for (Index h = first; h < end; ++h) {
    weigh(job, b, h, i, weights(h));
    std::fill_n(weights(h) + job.keys, round_up(job.keys, 4) - job.keys, 0.0F);
    std::fill_n(job.out.at(b, h, i), depth, 0.0F);
  }
  for (Index j = 0; j < job.keys; j += 4) {
    const float* values[4] = {slot(job.v, j), slot(job.v, j + 1), slot(job.v, j + 2), slot(job.v, j + 3)};
    for (Index h = first, at = 0; h < end; at += job.v.head_stride) {
      for (Index n = j + ahead; n < std::min(j + ahead + 4, job.keys); ++n) fetch(slot(job.v, n) + at, depth);
      for (const Index last = h + group; h < last; ++h) {
        float* out = job.out.at(b, h, i);
        const float* weight = weights(h) + j;
        const Floats factors[4] = {splat(weight[0]), splat(weight[1]), splat(weight[2]), splat(weight[3])};
        each_vector(depth, [&](auto part) HWY_ATTR {
          Floats sum = part.get(out);
          HEED_UNROLL
          for (Index n = 0; n < 4; ++n) sum = hn::MulAdd(factors[n], part.get(values[n] + at), sum);
          part.put(sum, out);
        });
      }
    }
  }
}

/// Does `count` heads, in whole groups, counted through all queries of all batch rows.
inline void attend_cached(const Attention<float>& given, Index first, Index count) {
  const Attention<float> job = given;
  for (Index head = first; head < first + count;) {
    const Index query = head / job.heads, h = head % job.heads, end = std::min(job.heads, h + first + count - head);
    attend_query(job, query / job.queries, query % job.queries, h, end);
    head += end - h;
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
