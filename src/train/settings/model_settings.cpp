#include "train/settings/model_settings.hpp"

#include <fmt/ranges.h>

#include <heed/error.hpp>

#include "tokenize/tokenizer.hpp"

namespace heed {

Choices sizes_of(const ModelConfig& config) {
  Choices sizes;
  sizes.set("encoder-layers", config.encoder_layers);
  sizes.set("decoder-layers", config.layers);
  sizes.set("width", config.width);
  sizes.set("feed-forward", config.feed_forward);
  sizes.set("heads", config.heads);
  return sizes;
}

void check_shape_kept(const Choices& asked, const StoredModel& model) {
  const ModelConfig& config = model.config;
  Choices shape = sizes_of(config);
  shape.set("source-tokenizer", std::string(tokenizer_name(model.source_tokenizer->kind())));
  shape.set("target-tokenizer", std::string(tokenizer_name(model.target_tokenizer->kind())));
  shape.set("separate-vocab", !config.share_embeddings);
  shape.set("kv-heads", config.key_heads());
  shape.set("head-dim", config.head_size());
  shape.set("blocks", std::string(config.positions == Positions::relative ? "t5" : "original"));
  // Published models have more kinds of norm and of activation than the flags have.
  if (config.norm <= NormPlacement::post) shape.set("norm", config.norm);
  if (config.activation <= nn::Activation::gelu) shape.set("activation", config.activation);
  shape.set("separate-embeddings", !config.share_embeddings);
  shape.set("untied-output", !config.tie_output);
  if (const auto differences = asked.changes(shape, Role::shape); !differences.empty()) {
    throw UsageError(fmt::format("--init keeps the shape and vocabulary of {}, but {}; leave that out",
                                 *asked.get<std::string>("init"), fmt::join(differences, "; ")));
  }
}

}  // namespace heed
