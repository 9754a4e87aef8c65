// Small models and sentences for tests.
#pragma once

#include <vector>

#include <heed/backend/hash.hpp>

#include "close.hpp"
#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed::test {

/// The shape of the model in data/.
inline ModelConfig small_config(NormPlacement norm = NormPlacement::pre) {
  ModelConfig config;
  config.source_vocabulary = config.vocabulary = 23;
  config.encoder_layers = config.layers = 2;
  config.width = 12;
  config.feed_forward = 20;
  config.heads = 3;
  config.norm = norm;
  return config;
}

/// Between them, these turn every option on and off.
inline std::vector<ModelConfig> varied_configs() {
  ModelConfig marian = small_config(NormPlacement::post);
  marian.activation = nn::Activation::swish;
  marian.output_bias = true;
  marian.share_embeddings = false;
  marian.source_vocabulary = 29;
  ModelConfig t5 = small_config();
  t5.positions = Positions::relative;
  t5.norm_kind = nn::NormKind::rms;
  t5.activation = nn::Activation::gelu_tanh;
  t5.gated = t5.scale_output = true;
  t5.tie_output = t5.linear_bias = t5.scale_embeddings = t5.scale_scores = false;
  t5.head_dim = 5;
  t5.start_token = 2;
  return {small_config(), marian, t5};
}

inline WeightMap noisy_weights(const ModelConfig& config) {
  WeightMap weights;
  for (const auto& [name, shape, multiplies, is_linear] : summarize(config).parameters) {
    std::uint64_t seed = 0;
    for (const char letter : name) seed = detail::random_bits(seed, letter);
    std::vector<float> values = noise(element_count(shape), seed, 0.5);
    for (float& value : values) value += name.ends_with("norm.weight") ? 1 : 0;
    weights[name] = owned_tensor(shape, std::move(values));
  }
  return weights;
}

/// Seeded sentences of 1 to `longest` tokens.
struct Sentences {
  std::vector<Tokens> sources, targets;
  std::vector<TokenPair> pairs;

  explicit Sentences(std::size_t count, std::size_t longest = 9) {
    std::uint64_t drawn = 0;
    for (std::size_t i = 0; i < 2 * count; ++i) {
      Tokens& tokens = (i < count ? sources : targets).emplace_back(1 + detail::random_bits(3, drawn++) % longest);
      for (Token& token : tokens) token = static_cast<Token>(detail::random_bits(3, drawn++) % 23);
    }
    for (std::size_t i = 0; i < count; ++i) pairs.push_back({sources[i], targets[i], i});
  }
  Sentences(const Sentences&) = delete;
};

}  // namespace heed::test
