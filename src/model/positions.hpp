// How the model knows where a token stands.
#pragma once

#include "model/config.hpp"
#include "model/states.hpp"

namespace heed::model {

/// The paper's constant waves, for `count` positions from `first` on: sines, then cosines.
Tensor<float, Seq, Model> sinusoids(Index first, Seq count, Model width);

/// T5's learned bias on the scores, by the distance from query to key. Near distances have a bucket each, and far ones
/// share buckets that widen logarithmically.
class RelativePositions {
 public:
  RelativePositions(const Scope& scope, const ModelConfig& config, bool looks_ahead);

  /// For queries that are the last of the keys.
  Var<float, Heads, Query, Key> bias(Query queries, Key keys) const;

 private:
  int bucket(Index ahead) const;

  using Bucket = Axis<"bucket">;
  nn::Embedding<Bucket, Heads> table_;
  int buckets_, max_distance_;
  bool looks_ahead_;
};

}  // namespace heed::model
