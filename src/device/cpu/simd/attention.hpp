// Attention, for a block of one head's queries at a time. Scores lie `key query`, so each query has a lane, and its
// softmax needs no sum across lanes. No block's weights are kept: the backward pass computes them again, and memory
// grows in step with the number of keys.
#pragma once

#include "device/cpu/simd/elements.hpp"
#include "device/cpu/simd/gemm.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

template <class T>
Matrix<float> head_of(const HeadRows<T>& x, Index b, Index h, Index position = 0) {
  return {x.at(b, h, position), x.stride};
}

/// tanh(scale × dots / cap)
HWY_INLINE Floats share_of_cap(const Attention<float>& job, Floats dots) {
  const Floats small = exponential(hn::Abs(dots) * splat(-2 * job.scale / job.cap));
  return hn::CopySign((splat(1) - small) / (splat(1) + small), dots);
}

/// Changes dot products so that they are capped once they are scaled.
HWY_INLINE void cap_dots(const Attention<float>& job, float* dots, Index count) {
  if (job.cap == 0) return;
  each_vector(count, [&](auto part)
                         HWY_ATTR { part.put(share_of_cap(job, part.get(dots)) * splat(job.cap / job.scale), dots); });
}

/// Some queries of a head, and the run of keys that they may see.
struct QueryBlock {
  static constexpr Index most = 32;
  const Attention<float>& job;
  Index b, h, top;
  Index queries = std::min(most, job.queries - top);
  Index first = job.window > 0 ? std::max<Index>(0, job.position(top) - job.window + 1) : 0;
  Index keys = (job.causal ? job.position(top + queries) : job.keys) - first;

  /// `hidden` in the lanes whose queries the mask hides a key from, and `shown` in the others.
  HWY_INLINE Floats by_mask(Index lane, Index key, Floats hidden, Floats shown) const {
    if (job.visible.data == nullptr) return shown;
    if (job.visible.stride == 0) return job.hides(b, 0, first + key) ? hidden : shown;
    float each[lanes];
    for (Index i = 0; i < lanes; ++i) each[i] = job.hides(b, top + std::min(lane + i, queries - 1), first + key);
    return hn::IfThenElse(load(each) == splat(0), shown, hidden);
  }
  DropoutMask dropout(Index lane) const {
    const Ints rows = hn::Iota(ints, 0) * hn::Set(ints, static_cast<int>(job.keys));
    return {dropout_of(job, b, h, top + lane), rows + hn::Set(ints, static_cast<int>(first))};
  }

  /// Writes the dot product of each key's row in `by_key` with each query's in `by_query`.
  void dot_products(Matrix<float> by_key, Matrix<float> by_query, float* to) const {
    const Scratch<float> columns(job.depth * most);
    pack(by_query.transposed(), job.depth, queries, columns.data(), most);
    small_gemm({keys, round_up(queries, lanes), job.depth, by_key.from(first, 0), {columns.data(), most}, to, most});
  }

  void weigh(Matrix<float> k, float* weights) const {
    dot_products(k, head_of(job.q, b, h, top), weights);
    cap_dots(job, weights, keys * most);
    const Scratch<float> bias(job.bias.data ? keys * most : 0);
    if (job.bias.data) pack(head_of(job.bias, b, h, top).from(0, first).transposed(), keys, queries, bias.data(), most);
    for (Index lane = 0; lane < queries; lane += lanes)
      softmax(lane, job.bias.data ? bias.data() + lane : nullptr, weights + lane);
  }

 private:
  HWY_INLINE void softmax(Index lane, const float* bias, float* scores) const {
    // Each lane sees the keys from `begins` to below `ends`.
    const auto clamped = [&](Index key) HWY_ATTR {
      return hn::Set(ints, static_cast<int>(std::clamp(key, -job.keys, 2 * job.keys)));
    };
    const Ints own =
        hn::Min(hn::Iota(ints, 0), clamped(queries - lane - 1)) + clamped(job.position(top + lane) - first);
    const Ints begins = job.window > 0 ? own - clamped(job.window - 1) : clamped(0);
    const Ints ends = job.causal ? own + clamped(1) : job.window > 0 ? own + clamped(job.window) : clamped(keys);
    const std::int32_t* documents = job.documents ? job.documents + b * job.keys + first : nullptr;
    const Ints own_documents = documents ? hn::GatherIndex(ints, documents, own) : own;
    const Index count = job.causal ? std::min(keys, job.position(top + lane + lanes) - first) : keys;

    const Floats scale = splat(job.scale);
    Floats highest = splat(-infinity);
    Ints key = hn::Zero(ints);
    for (Index j = 0; j < count; ++j, key += hn::Set(ints, 1)) {
      Floats score =
          hn::MulAdd(load(scores + j * most), scale, bias ? hn::Max(splat(lowest), load(bias + j * most)) : splat(0));
      // In this order, a score that is not a number stays so.
      score = by_mask(lane, j, hn::Min(splat(lowest), score), score);
      auto seen = hn::AndNot(key < begins, key < ends);
      if (documents) seen = hn::And(seen, own_documents == hn::Set(ints, documents[j]));
      score = hn::IfThenElse(hn::RebindMask(floats, seen), score, splat(-infinity));
      highest = hn::Max(highest, score);
      store(score, scores + j * most);
    }
    Floats mass = splat(0);
    for (Index j = 0; j < count; ++j) {
      const Floats weight = exponential(load(scores + j * most) - highest);
      mass += weight;
      store(weight, scores + j * most);
    }
    const Floats share = splat(1) / mass;
    for (Index j = 0; j < count; ++j) store(load(scores + j * most) * share, scores + j * most);
    for (Index j = count; j < keys; ++j) store(splat(0), scores + j * most);
  }
};

/// One head's keys or values. Those that lie scattered in a cache are copied to `room`.
inline Matrix<float> gathered(const Attention<float>& job, const HeadRows<const float>& x, Index b, Index h,
                              float* room) {
  if (!job.rows) return head_of(x, b, h);
  for (Index j = 0; j < job.keys; ++j)
    std::copy_n(x.at(job.rows[b * job.keys + j], h, j), job.depth, room + j * job.depth);
  return {room, job.depth};
}

/// Does `count` heads, counted through all batch rows.
inline void attend_heads(const Attention<float>& given, Index first, Index count) {
  constexpr Index most = QueryBlock::most;
  const Attention<float> job = given;
  const Scratch<float> memory(job.keys * (most + (job.rows ? 2 * job.depth : 0)));
  float *weights = memory.data(), *room = weights + job.keys * most;
  Matrix<float> k, v;
  for (Index head = first; head < first + count; ++head) {
    const Index b = head / job.heads, h = head % job.heads;
    if (h % job.group == 0 || head == first) {
      k = gathered(job, job.k, b, h / job.group, room);
      v = gathered(job, job.v, b, h / job.group, job.rows ? room + job.keys * job.depth : nullptr);
    }
    for (Index top = 0; top < job.queries; top += most) {
      const QueryBlock block{job, b, h, top};
      block.weigh(k, weights);
      for (Index i = 0; job.weights && i < block.queries; ++i) {
        float* row = job.weights + (head * job.queries + top + i) * job.keys;
        std::fill_n(row, job.keys, 0.0F);
        for (Index j = 0; j < block.keys; ++j) row[block.first + j] = weights[j * most + i];
      }
      for (Index lane = 0; job.dropout.rate > 0 && lane < block.queries; lane += lanes) {
        const DropoutMask dropped = block.dropout(lane);
        for (Index j = 0; j < block.keys; ++j)
          store(dropped(load(weights + j * most + lane), j), weights + j * most + lane);
      }
      small_gemm({block.queries,
                  job.depth,
                  block.keys,
                  {weights, 1, most},
                  v.from(block.first, 0),
                  job.out.at(b, h, top),
                  job.out.stride});
    }
  }
}

/// Turns the gradients of a block's weights into `scale` times those of its scores, and the weights into those after
/// dropout.
inline void softmax_backward(const QueryBlock& block, float scale, float* weights, float* gradients) {
  constexpr Index most = QueryBlock::most;
  const Index keys = block.keys;
  const bool drops = block.job.dropout.rate > 0;
  for (Index lane = 0; lane < block.queries; lane += lanes, weights += lanes, gradients += lanes) {
    const DropoutMask dropped = drops ? block.dropout(lane) : DropoutMask({}, hn::Zero(ints));
    Floats mean = splat(0);
    for (Index j = 0; j < keys; ++j) {
      if (drops) store(dropped(load(gradients + j * most), j), gradients + j * most);
      mean = hn::MulAdd(load(weights + j * most), load(gradients + j * most), mean);
    }
    for (Index j = 0; j < keys; ++j) {
      const Floats weight = load(weights + j * most);
      store(weight * block.by_mask(lane, j, splat(0), splat(scale)) * (load(gradients + j * most) - mean),
            gradients + j * most);
      if (drops) store(dropped(weight, j), weights + j * most);
    }
  }
}

/// Starts to fetch a head, which the forward pass left long ago.
template <class T>
HWY_INLINE void fetch_head(const HeadRows<T>& x, Index b, Index h, Index positions, Index depth) {
  Upcoming{x.at(b, h), positions, x.stride, depth}.fetch(QueryBlock::most);
}

inline void attend_heads_backward(const AttentionBackward<float>& job, Index first, Index count) {
  constexpr Index most = QueryBlock::most;
  const Attention<float> f = job.forward;
  const Scratch<float> memory(2 * f.keys * most);
  float *weights = memory.data(), *d_scores = weights + f.keys * most;
  for (Index head = first; head < first + count; ++head) {
    const Index b = head / f.heads, h = head % f.heads, shared = h / f.group;
    const Index next_b = (head + 1) / f.heads, next_h = (head + 1) % f.heads;
    for (Index top = 0; top < f.queries; top += most) {
      const QueryBlock block{f, b, h, top};
      const Index queries = block.queries, keys = block.keys, from = block.first;
      const Matrix<float> d_out = head_of(job.d_out, b, h, top);
      block.weigh(head_of(f.k, b, shared), weights);
      block.dot_products(head_of(f.v, b, shared), d_out, d_scores);
      softmax_backward(block, job.d_bias.data ? 1 : f.scale, weights, d_scores);
      for (Index i = 0; job.d_bias.data && i < queries; ++i) {
        float* d_bias = job.d_bias.at(b, h, top + i) + from;
        for (Index j = 0; j < keys; ++j) d_bias[j] += d_scores[j * most + i];
      }
      for (Index at = 0; job.d_bias.data && at < keys * most; at += lanes)
        store(load(d_scores + at) * splat(f.scale), d_scores + at);
      if (f.cap > 0) {
        const Scratch<float> dots(keys * most);
        block.dot_products(head_of(f.k, b, shared), head_of(f.q, b, h, top), dots.data());
        for (Index at = 0; at < keys * most; at += lanes) {
          const Floats share = share_of_cap(f, load(dots.data() + at));
          store(load(d_scores + at) * (splat(1) - share * share), d_scores + at);
        }
      }
      const bool fetches = top == 0 && head + 1 < first + count;
      if (fetches) fetch_head(f.k, next_b, next_h / f.group, f.keys, f.depth);
      small_gemm({keys, f.depth, queries, {weights, most}, d_out, job.dv.at(b, shared, from), job.dv.stride, true});
      if (fetches) fetch_head(f.q, next_b, next_h, f.queries, f.depth);
      small_gemm({keys,
                  f.depth,
                  queries,
                  {d_scores, most},
                  head_of(f.q, b, h, top),
                  job.dk.at(b, shared, from),
                  job.dk.stride,
                  true});
      if (fetches) fetch_head(f.v, next_b, next_h / f.group, f.keys, f.depth);
      small_gemm({queries,
                  f.depth,
                  keys,
                  {d_scores, 1, most},
                  head_of(f.k, b, shared, from),
                  job.dq.at(b, h, top),
                  job.dq.stride,
                  true});
    }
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
