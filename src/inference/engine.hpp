// The typed Transformer prepared for inference, seen in terms of tokens.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <heed/attention_maps.hpp>
#include <heed/precision.hpp>

#include "inference/search/stepper.hpp"
#include "device/cpu/thread_pool.hpp"
#include "model/config.hpp"
#include "model/stored_model.hpp"
#include "support/token.hpp"

namespace heed {

namespace models {
template <class T>
class EncoderDecoder;
}

inline int layers_of(const models::Config& config, AttentionKind kind) {
  return kind == AttentionKind::encoder ? config.encoder_layers : config.layers;
}

/// Each call runs on the calling thread, under its Runtime, and any number of threads may call at once. Sentences are
/// padded to the longest of a call, so the caller forms batches of like lengths.
class Engine {
 public:
  /// Has no model until one is added.
  Engine();
  /// Repacks the weights, using `pool` for that alone.
  Engine(const ModelConfig& config, const WeightMap& weights, Precision precision, ThreadPool& pool);
  Engine(Engine&&) noexcept;
  ~Engine();

  /// Several models are an ensemble: `begin` and `score` give each token the mean of their probabilities, and
  /// `attend` keeps to the first model.
  void add(const ModelConfig& config, const WeightMap& weights, Precision precision, ThreadPool& pool);
  bool is_ensemble() const { return models_.size() > 1; }

  /// Encodes `sources` and returns a decoder for them, which must be used on this thread.
  std::unique_ptr<Stepper> begin(std::span<const Tokens> sources, std::span<const HeadId> ablated = {}) const;

  /// For each pair, the natural-log probability of its target, end token included.
  std::vector<double> score(std::span<const TokenPair> pairs, std::span<const HeadId> ablated = {}) const;

  /// Fills the `encoder`, `decoder` and `cross` of the result. A layer that `wanted` turns down stays empty.
  AttentionMaps attend(const TokenPair& pair, bool with_norms, std::span<const HeadId> ablated = {},
                       const std::function<bool(AttentionKind, int layer)>& wanted = {}) const;

 private:
  std::vector<std::unique_ptr<const models::EncoderDecoder<float>>> models_;
};

}  // namespace heed
