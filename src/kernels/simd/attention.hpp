// Attention, a head at a time. Scores live in rows padded to whole vectors.
#pragma once

#include "kernels/simd/elements.hpp"
#include "kernels/simd/gemm.hpp"
#include "kernels/simd/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// The highest score that each key of one batch row may have: minus infinity for padding, and the lowest finite number
/// for a hidden key.
inline void score_ceilings(const Attention<float>& job, Index b, float* ceilings) {
  for (Index j = 0; j < job.keys; ++j) ceilings[j] = job.visible && !job.visible[b * job.keys + j] ? lowest : infinity;
  std::fill(ceilings + job.keys, ceilings + round_up(job.keys, lanes), -infinity);
}

/// Turns the dot products of one query into weights.
HWY_INLINE void weigh(const Attention<float>& job, Index b, Index h, Index i, const float* ceilings, float* row) {
  const Index padded = round_up(job.keys, lanes);
  const Index seen = job.causal ? job.position(i) + 1 : job.keys;
  const float* bias = job.bias ? job.bias + (h * job.queries + i) * job.keys : nullptr;
  each_vector(seen, [&](auto part) HWY_ATTR {
    const Floats score = hn::MulAdd(load(row + part.at), splat(job.scale), bias ? part.get(bias) : splat(0));
    // In this order, a score that is not a number stays so.
    store(hn::Min(part.get(ceilings, -infinity), score), row + part.at);
  });
  if (job.window > 0 || job.documents) {
    for (Index j = 0; j < seen; ++j) row[j] = job.rules_out(b, i, j) ? -infinity : row[j];
  }
  softmax_row(row, row, round_up(seen, lanes));
  for (Index j = round_up(seen, lanes); j < padded; j += lanes) store(splat(0), row + j);
  if (job.weights) std::copy_n(row, job.keys, job.weights + ((b * job.heads + h) * job.queries + i) * job.keys);
  if (job.dropout_rate > 0) dropout(job.dropout(b, h, i, row, row));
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

/// For keys that lie scattered in a cache: a query at a time, all its heads in each pass over the keys. It does
/// `count` queries, counted through all batch rows.
inline void attend_scattered(const Attention<float>& given, Index first, Index count) {
  const Attention<float> job = given;
  const Index padded = round_up(job.keys, lanes);
  const Scratch<float> memory((job.heads + 1) * padded);
  float* ceilings = memory.data() + job.heads * padded;
  std::fill_n(memory.data(), job.heads * padded, 0.0F);
  PoolVector<Index> shared(job.heads);
  for (Index h = 0; h < job.heads; ++h) shared[h] = h / job.group;
  for (Index query = first; query < first + count; ++query) {
    const Index b = query / job.queries, i = query % job.queries;
    if (i == 0 || query == first) score_ceilings(job, b, ceilings);
    const std::int32_t* holders = job.rows + b * job.keys;
    for (Index j = 0; j < job.keys; j += 4) {
      const float* keys[4];
      for (Index n = 0; n < 4; ++n)
        keys[n] = job.k.at(holders[std::min(j + n, job.keys - 1)], 0, std::min(j + n, job.keys - 1));
      for (Index h = 0; h < job.heads; ++h) {
        const float* q = job.q.at(b, h, i);
        Floats dots[4] = {splat(0), splat(0), splat(0), splat(0)};
        each_vector(job.depth, [&](auto part) HWY_ATTR {
          HEED_UNROLL
          for (Index n = 0; n < 4; ++n)
            dots[n] = hn::MulAdd(part.get(q), part.get(keys[n] + shared[h] * job.k.head_stride), dots[n]);
        });
        for (Index n = j; n < std::min(j + 4, job.keys); ++n) fetch(job.v.at(holders[n], shared[h], n), job.depth);
        store_sums(dots[0], dots[1], dots[2], dots[3], memory.data() + h * padded + j);
      }
    }
    for (Index h = 0; h < job.heads; ++h) weigh(job, b, h, i, ceilings, memory.data() + h * padded);
    for (Index h = 0; h < job.heads; ++h) {
      const float* weights = memory.data() + h * padded;
      float* out = job.out.at(b, h, i);
      for (Index j = 0; b + 1 < job.batch && j < job.keys; ++j)
        fetch(job.k.at(holders[job.keys + j], shared[h], j), job.depth);
      Index d = 0;
      for (; d + 4 * lanes <= job.depth; d += 4 * lanes) {
        Floats sums[4] = {splat(0), splat(0), splat(0), splat(0)};
        for (Index j = 0; j < job.keys; ++j) {
          const float* v = job.v.at(holders[j], shared[h], j) + d;
          HEED_UNROLL
          for (Index n = 0; n < 4; ++n) sums[n] = hn::MulAdd(splat(weights[j]), load(v + n * lanes), sums[n]);
        }
        HEED_UNROLL
        for (Index n = 0; n < 4; ++n) store(sums[n], out + d + n * lanes);
      }
      each_vector(job.depth - d, [&](auto part) HWY_ATTR {
        Floats sum = splat(0);
        for (Index j = 0; j < job.keys; ++j)
          sum = hn::MulAdd(splat(weights[j]), part.get(job.v.at(holders[j], shared[h], j) + d), sum);
        part.put(sum, out + d);
      });
    }
  }
}

template <class T>
Matrix<float> head_of(const HeadRows<T>& x, Index b, Index h) {
  return {x.at(b, h), x.stride};
}

/// Starts to fetch the head after `h` of `heads`, which the forward pass left long ago.
template <class T>
HWY_INLINE void fetch_next_head(const HeadRows<T>& x, Index b, Index h, Index heads, Index positions, Index depth) {
  const bool last = h + 1 == heads;
  Upcoming{x.at(b + last, last ? 0 : h + 1), positions, x.stride, depth}.fetch(32);
}

/// So many queries' scores stay in cache, however many keys there are. Narrower bands skip more of what causality
/// hides.
inline Index band_of(const Attention<float>& job) {
  return job.causal && job.queries <= 128 ? 2 * tile_rows : 8 * tile_rows;
}

/// Does `count` heads, counted through all batch rows.
inline void attend_heads(const Attention<float>& job, Index first, Index count) {
  const Index band = band_of(job);
  const Index padded = round_up(job.keys, lanes), stride = odd_lines(padded);
  const Scratch<float> keys(job.depth * stride), scores(band * stride), ceilings(padded);
  for (Index head = first; head < first + count; ++head) {
    const Index b = head / job.heads, h = head % job.heads, shared = h / job.group;
    if (h == 0 || head == first) score_ceilings(job, b, ceilings.data());
    if (h % job.group == 0 || head == first)
      pack(head_of(job.k, b, shared).transposed(), job.depth, job.keys, keys.data(), stride);
    for (Index top = 0; top < job.queries; top += band) {
      const Index rows = std::min(band, job.queries - top);
      const Index seen = job.causal ? job.position(top + rows) : job.keys;
      const Matrix<float> q = head_of(job.q, b, h).from(top, 0), v = head_of(job.v, b, shared);
      small_gemm({rows, round_up(seen, lanes), job.depth, q, {keys.data(), stride}, scores.data(), stride});
      for (Index i = 0; i < rows; ++i) weigh(job, b, h, top + i, ceilings.data(), scores.data() + i * stride);
      small_gemm({rows, job.depth, seen, {scores.data(), stride}, v, job.out.at(b, h, top), job.out.stride});
    }
  }
}

/// The same for the backward pass.
inline void attend_heads_backward(const AttentionBackward<float>& job, Index first, Index count) {
  const Attention<float> f = job.forward;
  const Index padded = round_up(f.keys, lanes), stride = odd_lines(padded);
  const Scratch<float> values(f.depth * stride), scores(f.queries * stride), ceilings(padded);
  const Scratch<float> kept(f.dropout_rate > 0 ? f.queries * f.keys : 0);
  const Matrix<float> d_scores{scores.data(), stride};
  const Index band = f.causal ? band_of(f) : std::max<Index>(f.queries, 1);
  // The keys that are worked on for a query: all that its band sees, and those of any band of keys that it reaches
  // into.
  const auto seen_by = [&](Index query) {
    const Index last = f.position(std::min(f.queries, (query / band + 1) * band));
    return f.causal ? std::min(f.keys, round_up(last, band)) : f.keys;
  };
  for (Index head = first; head < first + count; ++head) {
    const Index b = head / f.heads, h = head % f.heads, shared = h / f.group;
    if (h == 0 || head == first) score_ceilings(f, b, ceilings.data());
    const Matrix<float> weights{f.weights + head * f.queries * f.keys, f.keys};
    const Matrix<float> d_out = head_of(job.d_out, b, h);
    pack(head_of(f.v, b, shared).transposed(), f.depth, f.keys, values.data(), stride);
    fetch_next_head(f.v, b, shared, f.heads / f.group, f.keys, f.depth);
    for (Index top = 0; top < f.queries; top += band) {
      const Index rows = std::min(band, f.queries - top);
      small_gemm({rows,
                  round_up(seen_by(top), lanes),
                  f.depth,
                  d_out.from(top, 0),
                  {values.data(), stride},
                  scores.data() + top * stride,
                  stride});
    }
    for (Index i = 0; i < f.queries; ++i) {
      const float* weight = weights.from(i, 0).data;
      float* row = scores.data() + i * stride;
      const Index seen = seen_by(i);
      if (f.dropout_rate > 0) {
        dropout(f.dropout(b, h, i, row, row));
        dropout(f.dropout(b, h, i, weight, kept.data() + i * f.keys));
      }
      float* d_bias = job.d_bias ? job.d_bias + (h * f.queries + i) * f.keys : nullptr;
      Floats mean = splat(0);
      each_vector(seen, [&](auto part) HWY_ATTR { mean = hn::MulAdd(part.get(weight), load(row + part.at), mean); });
      mean = hn::SumOfLanes(floats, mean);
      each_vector(seen, [&](auto part) HWY_ATTR {
        const Floats d_score = hn::IfThenElseZero(load(ceilings.data() + part.at) > splat(0),
                                                  part.get(weight) * (load(row + part.at) - mean));
        if (d_bias) part.put(part.get(d_bias) + d_score, d_bias);
        store(d_score * splat(f.scale), row + part.at);
      });
    }
    const Matrix<float> used = f.dropout_rate > 0 ? Matrix<float>{kept.data(), f.keys} : weights;
    // Each key's gradient is a sum over the queries that see it.
    const auto add_to_keys = [&](Matrix<float> factors, Matrix<float> by_query, const HeadRows<float>& to) HWY_ATTR {
      const Index step = f.causal ? band : f.keys;
      for (Index top = 0; top < f.keys; top += step) {
        const Index from = f.causal ? std::max<Index>(0, top - f.position(0)) : 0;
        small_gemm({std::min(step, f.keys - top), f.depth, f.queries - from, factors.from(from, top).transposed(),
                    by_query.from(from, 0), to.at(b, shared, top), to.stride, true});
      }
    };
    add_to_keys(used, d_out, job.dv);
    fetch_next_head(f.k, b, shared, f.heads / f.group, f.keys, f.depth);
    for (Index top = 0; top < f.queries; top += band) {
      small_gemm({std::min(band, f.queries - top), f.depth, seen_by(top), d_scores.from(top, 0),
                  head_of(f.k, b, shared), job.dq.at(b, h, top), job.dq.stride, true});
    }
    fetch_next_head(f.q, b, h, f.heads, f.queries, f.depth);
    add_to_keys(d_scores, head_of(f.q, b, h), job.dk);
  }
}

inline void rotate_heads(const Rotate<float> job, Index first, Index count) {
  for (Index head = first; head < first + count; ++head) {
    for (Index at = 0; at < job.positions; ++at) {
      const float* x = job.x.at(head / job.heads, head % job.heads, at);
      float* y = job.y.at(head / job.heads, head % job.heads, at);
      each_vector(job.pairs, [&](auto part) HWY_ATTR {
        const auto base = [&](const float* half) HWY_ATTR { return job.accumulate ? part.get(half) : splat(0); };
        const Floats cosine = part.get(job.cosines + at * job.pairs), low = part.get(x), high = part.get(x + job.pairs);
        const Floats sine = part.get(job.sines + at * job.pairs) * splat(job.direction);
        part.put(hn::NegMulAdd(high, sine, hn::MulAdd(low, cosine, base(y))), y);
        part.put(hn::MulAdd(low, sine, hn::MulAdd(high, cosine, base(y + job.pairs))), y + job.pairs);
      });
    }
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
