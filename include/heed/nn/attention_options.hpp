// What goes into attention, beside queries, keys and values.
#pragma once

#include <optional>

#include <heed/nn/dropout.hpp>

namespace heed::nn {

template <class T, class Positions>
using PerHead = Var<T, axes::Batch, axes::Heads, Positions, axes::HeadDim>;

template <class T>
using AttentionWeights = Tensor<T, axes::Batch, axes::Heads, axes::Query, axes::Key>;

/// What multiplies the dot products, in place of 1 / √head_dim.
struct Scale {
  explicit Scale(double factor) : value(factor) {}
  double value;
};

/// How queries and keys make weights. With fewer queries than keys, the queries are the last positions.
template <class T = float>
struct Scoring {
  std::optional<Scale> scale{};
  /// No query sees a later key.
  bool causal = false;
  /// False hides a key. A query whose keys are all hidden weighs them equally.
  std::optional<Tensor<const bool, axes::Batch, axes::Key>> mask{};
  /// Added to the scores. Minus infinity counts as the lowest finite number, so that a row of it gives no NaN.
  std::optional<Var<T, axes::Heads, axes::Query, axes::Key>> bias{};
  /// Receives the weights, as they are before dropout.
  std::optional<AttentionWeights<T>>* weights = nullptr;
  /// A query sees the keys that are fewer positions away than this, so 1 leaves it just its own. 0 means all.
  Index window = 0;
  /// For documents that are packed into one row: a query sees the keys that have the same number as its own.
  std::optional<Tensor<const std::int32_t, axes::Batch, axes::Key>> documents{};
  /// Applied to the weights.
  Dropout* dropout = nullptr;
  /// For a packed batch, both: a query sees just the keys of its own sequence. `bias` then has the sizes of the
  /// longest, and `mask`, `weights` and `documents` cannot be given. `causal` and `window` need the two to be one
  /// object.
  const Sequences *query_sequences = nullptr, *key_sequences = nullptr;
  /// If not 0, each scaled dot product x becomes cap × tanh(x / cap), before the bias is added.
  T cap = 0;

  T scale_for(axes::HeadDim depth) const {
    return scale ? static_cast<T>(scale->value) : 1 / std::sqrt(static_cast<T>(depth.size()));
  }
};

}  // namespace heed::nn
