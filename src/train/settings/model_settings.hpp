// Between settings and the shape of a model.
#pragma once

#include "model/config.hpp"
#include "train/settings/settings.hpp"

namespace heed {

/// Fills the layers, width, feed-forward size and heads that are still open.
void suggest_sizes(TrainSettings& settings, const ModelConfig& config);

/// The settings that would give a model this shape.
TrainSettings settings_of(const ModelConfig& config);

/// Whether each side has a vocabulary of its own, by choice or because their tokenizers differ.
inline bool has_separate_vocabularies(const TrainSettings& settings) {
  return settings.separate_vocab.value_or(false) || settings.source_tokenizer != settings.target_tokenizer;
}

/// The model that settings with their defaults ask for. Throws UsageError if its sizes do not fit together.
ModelConfig model_config(const TrainSettings& settings, int source_vocabulary, int vocabulary);

}  // namespace heed
