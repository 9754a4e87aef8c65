#include "train/settings/model_settings.hpp"

#include <array>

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

TrainSettings settings_of(const ModelConfig& config) {
  TrainSettings settings;
  suggest_sizes(settings, config);
  settings.head_dim = config.head_size();
  settings.norm = config.norm == NormPlacement::pre ? "pre" : "post";
  for (const auto& [name, activation] : activations) {
    if (activation == config.activation) settings.activation = name;
  }
  settings.separate_embeddings = !config.share_embeddings;
  settings.untied_output = !config.tie_output;
  return settings;
}

ModelConfig model_config(const TrainSettings& settings, int source_vocabulary, int vocabulary) {
  ModelConfig config;
  config.source_vocabulary = source_vocabulary;
  config.vocabulary = vocabulary;
  config.encoder_layers = static_cast<int>(*settings.encoder_layers);
  config.layers = static_cast<int>(*settings.decoder_layers);
  config.width = static_cast<int>(*settings.width);
  config.feed_forward = static_cast<int>(*settings.feed_forward);
  config.heads = static_cast<int>(*settings.heads);
  config.head_dim = static_cast<int>(settings.head_dim.value_or(0));
  config.norm = *settings.norm == "pre" ? NormPlacement::pre : NormPlacement::post;
  for (const auto& [name, activation] : activations) {
    if (name == *settings.activation) config.activation = activation;
  }
  config.share_embeddings = !*settings.separate_embeddings && !has_separate_vocabularies(settings);
  config.tie_output = !*settings.untied_output;
  validate(config);
  return config;
}

}  // namespace heed
