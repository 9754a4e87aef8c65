#include "model/transformer.hpp"

namespace heed::model {
namespace {

template <class Block>
Stack<Block> make_stack(const Scope& scope, const ModelConfig& config, int layers) {
  Stack<Block> stack;
  for (int layer = 0; layer < layers; ++layer) stack.blocks.emplace_back(scope / std::to_string(layer), config, layer);
  if (config.positions == Positions::relative) {
    stack.positions.emplace(scope / "position_bias", config, std::is_same_v<Block, EncoderBlock>);
  }
  if (config.norm == NormPlacement::pre) stack.final_norm = make_norm(scope / "norm", config);
  return stack;
}

nn::OutputLayer<Model, Vocab> make_output(const Scope& scope, const ModelConfig& config,
                                          const nn::Embedding<Vocab, Model>& embedding) {
  const nn::Bias bias = config.output_bias ? nn::Bias::learned : nn::Bias::none;
  if (config.tie_output) return {scope, embedding, bias};
  return {scope, Model(config.width), Vocab(config.target_vocabulary), bias};
}

}  // namespace

Transformer::Transformer(const Scope& scope, const ModelConfig& config)
    : config_(config),
      target_embedding_(scope / "embedding", Vocab(config.target_vocabulary), Model(config.width)),
      source_embedding_(config.share_embeddings ? target_embedding_
                                                : nn::Embedding(scope / "source_embedding",
                                                                Vocab(config.source_vocabulary), Model(config.width))),
      encoder_(make_stack<EncoderBlock>(scope / "encoder", config, config.encoder_layers)),
      decoder_(make_stack<DecoderBlock>(scope / "decoder", config, config.decoder_layers)),
      output_(make_output(scope / "output", config, target_embedding_)) {}

/// Turns embeddings into a stack's input (sections 3.4 and 3.5).
template <class Along>
States<Along> Transformer::place(States<Along> x, Index first, Pass& pass) const {
  if (config_.scale_embeddings) x = x * std::sqrt(static_cast<float>(config_.width));
  if (config_.positions == Positions::sinusoidal) {
    x = x + rename<Seq, Along>(sinusoids(first, Seq(x.template size<Along>()), Model(config_.width)));
  }
  return pass.dropout(x);
}

Memory Transformer::encode(const TokenIds<Source>& source, const Mask<Source>& mask, Pass& pass) const {
  ScoreBias bias;
  if (encoder_.positions) bias = encoder_.positions->bias(Query(source.size<Source>()), Key(source.size<Source>()));

  States<Source> x = place(source_embedding_(source), 0, pass);
  for (const EncoderBlock& block : encoder_.blocks) x = block(x, mask, bias, pass);
  if (encoder_.final_norm) x = (*encoder_.final_norm)(x);
  return {x, mask};
}

States<Target> Transformer::decode(const TokenIds<Target>& previous, const Memory& memory, Pass& pass,
                                   DecoderCache* cache) const {
  const Index first = cache != nullptr ? cache->length() : 0;
  const Target length = previous.axis<Target>();
  if (cache != nullptr) cache->layers.resize(decoder_.blocks.size());
  ScoreBias bias;
  if (decoder_.positions) bias = decoder_.positions->bias(Query(length.size()), Key(first + length.size()));

  const auto is_start = arange(length) + first == 0;
  States<Target> x = target_embedding_(where(is_start, config_.start_token.value_or(0), previous));
  if (first == 0 && !config_.start_token) x = where(is_start, 0.0F, x);

  x = place(x, first, pass);
  for (const DecoderBlock& block : decoder_.blocks) x = block(x, memory, bias, pass, cache);
  if (decoder_.final_norm) x = (*decoder_.final_norm)(x);
  return config_.scale_output ? x / std::sqrt(static_cast<float>(config_.width)) : x;
}

}  // namespace heed::model
