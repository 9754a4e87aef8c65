// What a run does where nobody has said otherwise.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "model/config.hpp"
#include "train/settings/settings.hpp"

namespace heed {

/// Fills what is needed to read the data and shape the model.
void suggest_setup(TrainSettings& settings);

/// BPE, or characters for a side that is a list of single words, or of the tagged lemmas of such a list.
void suggest_tokenizers(TrainSettings& settings, std::span<const std::string> sources,
                        std::span<const std::string> targets);

/// A smaller sample of a large corpus, if a side has subwords.
void suggest_vocabulary_sample(TrainSettings& settings, std::size_t pairs);

/// How many of a corpus's pairs to validate on.
std::int64_t default_holdout(std::size_t pairs);

struct Workload {
  std::int64_t epoch_tokens = 0;  ///< these count target tokens
  std::int64_t validation_tokens = 0;
  double words_per_target = 0;
  int threads = 1;
  std::int64_t source_tokens = 0;  ///< in an epoch
  bool reversible = false;         ///< whether a source could stand as a target
  double shared_tokens = 0;        ///< if so, the overlap of the two sides' token frequencies, from 0 to 1
};

/// Fills the rest: the budget, and the recipe that suits it.
void suggest_recipe(TrainSettings& settings, const ModelConfig& config, const Workload& workload);

}  // namespace heed
