// The layers of the encoder and the decoder (section 3.1 of the paper).
#pragma once

#include "model/config.hpp"
#include "model/states.hpp"

namespace heed::model {

inline nn::LayerNorm<Model> make_norm(const Scope& scope, const ModelConfig& config) {
  return {scope, Model(config.width), config.norm_kind, config.norm_epsilon};
}

inline nn::Bias linear_bias(const ModelConfig& config) {
  return config.linear_bias ? nn::Bias::learned : nn::Bias::none;
}

inline nn::AttentionShape attention_shape(const ModelConfig& config) {
  return {Model(config.width), Heads(config.heads), HeadDim(config.head_size()), linear_bias(config),
          config.scale_scores};
}

/// Two linear maps with an activation between them, applied to each position alone.
class FeedForward {
 public:
  FeedForward(const Scope& scope, const ModelConfig& config)
      : activation_(config.activation),
        up_(scope / "up", Model(config.width), Hidden(config.feed_forward), linear_bias(config)),
        down_(scope / "down", Hidden(config.feed_forward), Model(config.width), linear_bias(config)) {
    if (config.gated)
      gate_.emplace(scope / "gate", Model(config.width), Hidden(config.feed_forward), linear_bias(config));
  }

  template <class Along>
  States<Along> operator()(const States<Along>& x) const {
    const auto hidden = nn::activate(activation_, up_(x));
    return down_(gate_ ? hidden * (*gate_)(x) : hidden);
  }

 private:
  nn::Activation activation_;
  nn::Linear<Model, Hidden> up_;
  nn::Linear<Hidden, Model> down_;
  std::optional<nn::Linear<Model, Hidden>> gate_;
};

/// A layer inside a residual connection, with a norm before the layer or after the sum.
template <class Layer>
class Residual {
 public:
  Residual(const Scope& scope, const std::string& name, const ModelConfig& config, const auto& shape)
      : placement_(config.norm), norm_(make_norm(scope / (name + "_norm"), config)), layer_(scope / name, shape) {}

  template <class Along>
  States<Along> operator()(const States<Along>& x, nn::Dropout& dropout, const auto&... arguments) const {
    if (placement_ == NormPlacement::pre) return dropout.add(x, layer_(norm_(x), arguments...));
    return norm_(dropout.add(x, layer_(x, arguments...)));
  }

 private:
  NormPlacement placement_;
  nn::LayerNorm<Model> norm_;
  Layer layer_;
};

class EncoderBlock {
 public:
  EncoderBlock(const Scope& scope, const ModelConfig& config, int layer)
      : layer_(layer),
        self_attention_(scope, "self_attention", config, attention_shape(config)),
        feed_forward_(scope, "feed_forward", config, config) {}

  States<Source> operator()(States<Source> x, const Mask<Source>& mask, const ScoreBias& bias, Pass& pass) const {
    x = self_attention_(x, pass.dropout,
                        pass.probed<Source>(AttentionKind::encoder, layer_, {.mask = mask, .bias = bias}));
    return feed_forward_(x, pass.dropout);
  }

 private:
  int layer_;
  Residual<nn::MultiHeadAttention<Source>> self_attention_;
  Residual<FeedForward> feed_forward_;
};

class DecoderBlock {
 public:
  DecoderBlock(const Scope& scope, const ModelConfig& config, int layer)
      : layer_(layer),
        self_attention_(scope, "self_attention", config, attention_shape(config)),
        cross_attention_(scope, "cross_attention", config, attention_shape(config)),
        feed_forward_(scope, "feed_forward", config, config) {}

  /// The target needs no padding mask: its padding comes last, where causality hides it.
  States<Target> operator()(States<Target> x, const Memory& memory, const ScoreBias& bias, Pass& pass,
                            DecoderCache* cache) const {
    auto self = pass.probed<Target>(AttentionKind::decoder, layer_, {.causal = true, .bias = bias});
    auto cross = pass.probed<Source>(AttentionKind::cross, layer_, {.mask = memory.mask});
    if (cache != nullptr) {
      self.cache = &cache->layers[layer_].self;
      cross.cache = &cache->layers[layer_].cross;
    }
    x = self_attention_(x, pass.dropout, self);
    x = cross_attention_(x, pass.dropout, memory.states, cross);
    return feed_forward_(x, pass.dropout);
  }

 private:
  int layer_;
  Residual<nn::MultiHeadAttention<Target>> self_attention_;
  Residual<nn::MultiHeadAttention<Target, Source>> cross_attention_;
  Residual<FeedForward> feed_forward_;
};

}  // namespace heed::model
