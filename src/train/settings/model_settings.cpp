#include "train/settings/model_settings.hpp"

#include <fmt/ranges.h>

#include <array>

#include <heed/error.hpp>
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

constexpr std::array<std::pair<std::string_view, nn::Activation>, 3> activations = {
    {{"relu", nn::Activation::relu}, {"swish", nn::Activation::swish}, {"gelu", nn::Activation::gelu}}};

}  // namespace

void suggest_sizes(TrainSettings& settings, const ModelConfig& config) {
  suggest(settings.encoder_layers, config.encoder_layers);
  suggest(settings.decoder_layers, config.layers);
  suggest(settings.width, config.width);
  suggest(settings.feed_forward, config.feed_forward);
  suggest(settings.heads, config.heads);
}

void take_sizes(ModelConfig& config, const TrainSettings& settings) {
  config.layers = static_cast<int>(*settings.decoder_layers);
  config.width = static_cast<int>(*settings.width);
  config.feed_forward = static_cast<int>(*settings.feed_forward);
  config.heads = static_cast<int>(*settings.heads);
  config.head_dim = static_cast<int>(settings.head_dim.value_or(0));
  config.tie_output = !*settings.untied_output;
}

void check_shape_kept(const TrainSettings& asked, const StoredModel& model) {
  const ModelConfig& config = model.config;
  TrainSettings settings;
  settings.source_tokenizer = tokenizer_name(model.source_tokenizer->kind());
  settings.target_tokenizer = tokenizer_name(model.target_tokenizer->kind());
  settings.separate_vocab = !config.share_embeddings;
  settings.kv_heads = config.key_heads();
  suggest_sizes(settings, config);
  settings.head_dim = config.head_size();
  settings.blocks = config.positions == Positions::relative ? "t5" : "original";
  settings.norm = config.norm == NormPlacement::pre ? "pre" : "post";
  for (const auto& [name, activation] : activations) {
    if (activation == config.activation) settings.activation = name;
  }
  settings.separate_embeddings = !config.share_embeddings;
  settings.untied_output = !config.tie_output;
  if (const auto differences = changes(asked, settings, Role::shape); !differences.empty()) {
    throw UsageError(fmt::format("--init keeps the shape and vocabulary of {}, but {}; leave that out", *asked.init,
                                 fmt::join(differences, "; ")));
  }
}

ModelConfig model_config(const TrainSettings& settings, int source_vocabulary, int vocabulary) {
  ModelConfig config;
  config.source_vocabulary = source_vocabulary;
  config.vocabulary = vocabulary;
  config.encoder_layers = static_cast<int>(*settings.encoder_layers);
  take_sizes(config, settings);
  config.norm = *settings.norm == "pre" ? NormPlacement::pre : NormPlacement::post;
  for (const auto& [name, activation] : activations) {
    if (name == *settings.activation) config.activation = activation;
  }
  config.share_embeddings = !*settings.separate_embeddings && !has_separate_vocabularies(settings);
  if (settings.blocks == "t5") {
    if (config.norm != NormPlacement::pre) throw UsageError("--norm post needs --blocks original");
    config.positions = Positions::relative;
    config.norm_kind = nn::NormKind::rms;
    config.gated = true;
    config.linear_bias = false;
    config.start_token = SpecialTokens().end;
  }
  validate(config);
  return config;
}

}  // namespace heed
