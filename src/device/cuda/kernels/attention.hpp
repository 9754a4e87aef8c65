// Attention, a tile of queries and keys at a time, in float32. Weights are computed again wherever they are needed, so
// memory grows in step with the context.
#pragma once

#include <heed/backend/layer_elements.hpp>

#include "device/cuda/kernels/tiles.hpp"

namespace heed::detail::cuda {

/// What the softmax of one query comes to.
struct QueryTotals {
  float highest = lowest, mass = 0;
  float mean = 0;  ///< of the gradients of its weights, weighted by them
};

/// Up to 32 queries of one head, from `top` on.
class QueryTile {
 public:
  /// `all` may be packed. A forward pass leaves out its gradients.
  __device__ QueryTile(const AttentionBackward<float>& all, Index sequence, Index head, Index first_query)
      : job(all.forward.query_offsets ? all.sequence(sequence) : all),
        b(all.forward.query_offsets ? 0 : sequence),
        h(head),
        top(first_query),
        count(min(job.forward.queries - top, Index{tile_size})) {}

  /// The keys that the causal mask and the window leave to any of the queries.
  __device__ Index first_key() const {
    const Attention<float>& f = job.forward;
    return f.window > 0 && !f.weights ? max(f.position(top) - f.window + 1, Index{0}) : 0;
  }
  __device__ Index end_of_keys() const {
    const Attention<float>& f = job.forward;
    if (f.weights || !(f.causal || f.window > 0)) return f.keys;
    return min(f.position(top + count - 1) + (f.causal ? 1 : f.window), f.keys);
  }

  template <class T>
  __device__ auto queries(const HeadRows<T>& x) const {
    return rows_of(count, [first = x.at(b, h, top), stride = x.stride](int i) { return first + i * stride; });
  }
  __device__ auto keys(const HeadRows<const float>& x, Index left) const {
    return rows_of(job.forward.keys - left, [this, x, left](int j) { return job.forward.key_row(x, b, h, left + j); });
  }

  /// Whether this thread's entry `r` of the tile with the keys from `left` on exists.
  __device__ bool has(int r, Index left) const {
    return tile_row(r) < count && left + tile_column() < job.forward.keys;
  }

  __device__ Entries scores(Index left) const {
    const Attention<float>& f = job.forward;
    Entries all = dot_rows(queries(f.q), keys(f.k, left), f.depth);
    for (int r = 0; r < warp_rows; ++r) {
      const Index query = top + tile_row(r), key = left + tile_column();
      if (!has(r, left) || f.rules_out(b, query, key)) {
        all.of[r] = -infinity;
      } else {
        const float bias = f.bias.data ? f.bias.at(b, h, query)[key] : 0;
        all.of[r] =
            f.hides(b, query, key) ? lowest : soft_capped(f.scale * all.of[r], f.cap) + (bias < lowest ? lowest : bias);
      }
    }
    return all;
  }

  __device__ Entries weights(Index left) const {
    Entries all = scores(left);
    for (int r = 0; r < warp_rows; ++r)
      all.of[r] = all.of[r] == -infinity ? 0 : std::exp(all.of[r] - totals[r].highest) / totals[r].mass;
    return all;
  }

  __device__ Entries dropped(Entries all, Index left) const {
    for (int r = 0; r < warp_rows && job.forward.dropout.rate > 0; ++r)
      all.of[r] = dropout_of(job.forward, b, h, top + tile_row(r)).dropped(all.of[r], left + tile_column());
    return all;
  }

  __device__ Entries d_weights(Index left) const {
    return dropped(dot_rows(queries(job.d_out), keys(job.forward.v, left), job.forward.depth), left);
  }

  __device__ Entries d_scores(Index left) const {
    Entries all = weights(left);
    const Entries gradient = d_weights(left);
    for (int r = 0; r < warp_rows; ++r) {
      const bool counts = has(r, left) && !job.forward.hides(b, top + tile_row(r), left + tile_column());
      all.of[r] = counts ? all.of[r] * (gradient.of[r] - totals[r].mean) : 0;
    }
    return all;
  }

  __device__ Entries d_dots(Index left) const {
    const Attention<float>& f = job.forward;
    Entries all = d_scores(left);
    const Entries dots = f.cap > 0 ? dot_rows(queries(f.q), keys(f.k, left), f.depth) : Entries();
    for (int r = 0; r < warp_rows; ++r)
      all.of[r] *= f.scale * soft_cap_slope(soft_capped(f.scale * dots.of[r], f.cap), f.cap);
    return all;
  }

  /// Each lane keeps running totals of its own keys, and the warp joins them at the end.
  __device__ void compute_totals() {
    for (Index left = first_key(); left < end_of_keys(); left += tile_size) {
      const Entries all = scores(left), gradient = job.d_out.data ? d_weights(left) : Entries();
      for (int r = 0; r < warp_rows; ++r) {
        const float highest = max(totals[r].highest, all.of[r]);
        const float earlier = std::exp(totals[r].highest - highest), weight = std::exp(all.of[r] - highest);
        totals[r] = {highest, totals[r].mass * earlier + weight, totals[r].mean * earlier + weight * gradient.of[r]};
      }
    }
    const Team warp{tile_column(), warp_size};
    for (int r = 0; r < warp_rows && tile_row(r) < count; ++r) {
      const float highest = warp.reduce(totals[r].highest, Max()), own = std::exp(totals[r].highest - highest);
      const float mass = warp.reduce(totals[r].mass * own, Sum());
      totals[r] = {highest, mass, job.d_out.data ? warp.reduce(totals[r].mean * own, Sum()) / mass : 0};
    }
  }

  /// `of_head` has one for each query of the head.
  __device__ void save_totals(QueryTotals* of_head) const {
    for (int r = 0; r < warp_rows && tile_row(r) < count && tile_column() == 0; ++r)
      of_head[top + tile_row(r)] = totals[r];
  }
  __device__ void load_totals(const QueryTotals* of_head) {
    for (int r = 0; r < warp_rows && tile_row(r) < count; ++r) totals[r] = of_head[top + tile_row(r)];
  }

  /// Whether any of the queries exists, and may attend to any of the keys from `left` on.
  __device__ bool meets(Index left) const {
    return count > 0 && left < end_of_keys() && left + tile_size > first_key();
  }

  const AttentionBackward<float> job;
  const Index b, h, top, count;

 private:
  QueryTotals totals[warp_rows];
};

inline void attention(const Attention<float>& job) {
  const AttentionBackward<float> all{job, {}, {}, {}, {}};
  const Index tiles = divide_up(job.queries, tile_size);
  for_each_block(job.batch * job.heads * tiles, sizeof(SharedTiles), [=] __device__(Index block) {
    const Index head = block / tiles;
    QueryTile tile(all, head / all.forward.heads, head % all.forward.heads, block % tiles * tile_size);
    const Attention<float>& f = tile.job.forward;
    if (tile.count <= 0) return;
    const auto out = tile.queries(f.out);
    for (int r = 0; r < warp_rows && tile_row(r) < tile.count; ++r) {
      for (Index d = tile_column(); d < f.depth; d += tile_size) out.row(tile_row(r))[d] = 0;
    }
    tile.compute_totals();
    for (Index left = tile.first_key(); left < tile.end_of_keys(); left += tile_size) {
      const Entries weights = tile.weights(left);
      for (int r = 0; r < warp_rows && f.weights && tile.has(r, left); ++r)
        f.weights[(head * f.queries + tile.top + tile_row(r)) * f.keys + left + tile_column()] = weights.of[r];
      add_weighted_rows(out, tile.dropped(weights, left), false, tile.keys(f.v, left), f.depth);
    }
  });
}

/// A block has the gradient of 32 keys, or of their values, to itself.
inline void add_key_gradients(const AttentionBackward<float>& job, const QueryTotals* totals, bool of_values) {
  const Index tiles = divide_up(job.forward.keys, tile_size), key_heads = job.forward.heads / job.forward.group;
  for_each_block(job.forward.batch * key_heads * tiles, sizeof(SharedTiles), [=] __device__(Index block) {
    const Attention<float>& f = job.forward;
    const Index sequence = block / tiles / key_heads, key_head = block / tiles % key_heads;
    const Index left = block % tiles * tile_size;
    for (Index h = key_head * f.group; h < (key_head + 1) * f.group; ++h) {
      for (Index top = 0; top < f.queries; top += tile_size) {
        QueryTile tile(job, sequence, h, top);
        if (!tile.meets(left)) continue;
        tile.load_totals(totals + (sequence * f.heads + h) * f.queries);
        const HeadRows<float> gradient = of_values ? tile.job.dv : tile.job.dk;
        const auto target =
            rows_of(tile.job.forward.keys - left, [&](int j) { return gradient.at(tile.b, key_head, left + j); });
        add_weighted_rows(target, of_values ? tile.dropped(tile.weights(left), left) : tile.d_dots(left), true,
                          tile.queries(of_values ? tile.job.d_out : tile.job.forward.q), f.depth);
      }
    }
  });
}

/// All sequences share the bias, so a block takes one tile of it through the whole batch.
inline void add_bias_gradient(const AttentionBackward<float>& job, const QueryTotals* totals) {
  const Index rows = divide_up(job.forward.queries, tile_size), columns = divide_up(job.forward.keys, tile_size);
  for_each_block(job.forward.heads * rows * columns, sizeof(SharedTiles), [=] __device__(Index block) {
    const Index h = block / columns / rows, top = block / columns % rows * tile_size,
                left = block % columns * tile_size;
    for (Index sequence = 0; sequence < job.forward.batch; ++sequence) {
      QueryTile tile(job, sequence, h, top);
      if (!tile.meets(left)) continue;
      tile.load_totals(totals + (sequence * job.forward.heads + h) * job.forward.queries);
      const Entries gradient = tile.d_scores(left);
      for (int r = 0; r < warp_rows && tile.has(r, left); ++r)
        job.d_bias.at(tile.b, h, top + tile_row(r))[left + tile_column()] += gradient.of[r];
    }
  });
}

/// Each gradient has a launch of its own, since they may overlap.
inline void attention_backward(const AttentionBackward<float>& job) {
  const Index heads = job.forward.heads, queries = job.forward.queries, tiles = divide_up(queries, tile_size);
  const Buffer<QueryTotals> buffer(job.forward.batch * heads * queries);
  QueryTotals* totals = buffer.data();
  for_each_block(job.forward.batch * heads * tiles, sizeof(SharedTiles), [=] __device__(Index block) {
    const Index head = block / tiles;
    QueryTile tile(job, head / heads, head % heads, block % tiles * tile_size);
    const Attention<float>& f = tile.job.forward;
    if (tile.count <= 0) return;
    tile.compute_totals();
    tile.save_totals(totals + head * queries);
    for (Index left = tile.first_key(); left < tile.end_of_keys(); left += tile_size)
      add_weighted_rows(tile.queries(tile.job.dq), tile.d_dots(left), false, tile.keys(f.k, left), f.depth);
  });
  add_key_gradients(job, totals, false);
  add_key_gradients(job, totals, true);
  if (job.d_bias.data) add_bias_gradient(job, totals);
}

}  // namespace heed::detail::cuda
