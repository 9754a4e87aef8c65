// Everything that is settled before the first step of training a translator.
#pragma once

#include "train/task.hpp"
#include "train/tasks/translation/corpus/token_corpus.hpp"
#include "train/tasks/translation/corpus/training_text.hpp"

namespace heed {

struct TranslationData {
  PairSettings files;
  TranslationSettings settings;
  Choices choices;     ///< as `Task::choices` gives them
  std::string prefix;  ///< put before each source; empty, or ending in a space
  StoredModel model;   ///< it has weights only if there is a model to start from
  TokenCorpus corpus;
  std::string corpus_origin;  ///< as in TrainingTokens
  TrainingText text;          ///< without the training pairs and their sample
  Skipped long_training;
  Skipped long_validation;
};

TranslationData prepare_translation(const RunContext& run);

}  // namespace heed
