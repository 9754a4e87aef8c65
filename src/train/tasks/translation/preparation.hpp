// Everything that is settled before the first step of training a translator.
#pragma once

#include "train/tasks/translation/corpus/token_corpus.hpp"
#include "train/tasks/translation/corpus/training_text.hpp"
#include "train/task.hpp"

namespace heed {

struct TranslationData {
  StoredModel model;  ///< it has weights just if there is a model to start from
  TokenCorpus corpus;
  std::string corpus_origin;  ///< as in TrainingTokens
  TrainingText text;          ///< without the training pairs and their sample
  Skipped long_training;
  Skipped long_validation;
};

/// Also fills in the run's default settings.
TranslationData prepare_translation(const RunContext& run);

}  // namespace heed
