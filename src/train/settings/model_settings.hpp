// Between settings and the shape of a model.
#pragma once

#include "model/stored_model.hpp"
#include "train/settings/settings.hpp"

namespace heed {

/// Fills the layers, width, feed-forward size and heads that are still open.
void suggest_sizes(TrainSettings& settings, const ModelConfig& config);

/// The other way, for the last stack.
void take_sizes(ModelConfig& config, const TrainSettings& settings);

/// Throws UsageError if the settings ask for another shape or vocabulary than the model of `--init` has.
void check_shape_kept(const TrainSettings& settings, const StoredModel& model);

/// Whether each side has a vocabulary of its own, by choice or because their tokenizers differ.
inline bool has_separate_vocabularies(const TrainSettings& settings) {
  return settings.separate_vocab.value_or(false) || settings.source_tokenizer != settings.target_tokenizer;
}

/// The model that settings with their defaults ask for. Throws UsageError if its sizes do not fit together.
ModelConfig model_config(const TrainSettings& settings, int source_vocabulary, int vocabulary);

}  // namespace heed
