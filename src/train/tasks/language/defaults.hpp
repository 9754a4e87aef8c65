// What a language model's run does where nobody has said otherwise.
#pragma once

#include "model/config.hpp"
#include "train/settings/settings.hpp"

namespace heed {

struct TextWorkload {
  double tokens = 0;  ///< in the training text
  double validation_tokens = 0;
  int threads = 1;
  int vocabulary = 0;
};

/// Characters for a small text with a small alphabet, and otherwise BPE.
void suggest_text_tokenizer(TrainSettings& settings, std::size_t bytes, std::size_t alphabet);

/// Fills the sizes and the context, and gives the model that they stand for.
ModelConfig suggest_decoder(TrainSettings& settings, const TextWorkload& work);

/// Fills the rest: the budget, and the recipe that suits it.
void suggest_text_recipe(TrainSettings& settings, const ModelConfig& config, const TextWorkload& work);

}  // namespace heed
