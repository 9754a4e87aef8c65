// Everything that is settled before the first step.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/thread_pool.hpp"
#include "store/model_folder.hpp"
#include "train/checkpoint.hpp"
#include "train/corpus/token_corpus.hpp"
#include "train/corpus/training_text.hpp"
#include "train/ranks/team.hpp"
#include "train/run_folder.hpp"

namespace heed {

struct Plan {
  TrainSettings settings;  ///< with every default filled in
  StoredModel model;       ///< it has weights only if there is a model to start from
  TokenCorpus corpus;
  std::string corpus_origin;  ///< as in TrainingTokens
  TrainingText text;          ///< without the training pairs and their sample
  Skipped long_training;
  Skipped long_validation;
  std::optional<Checkpoint> checkpoint;  ///< to go on from
  std::vector<std::string> changes;      ///< to the checkpoint's recipe
};

/// Reads and checks all that the run needs, and writes nothing but the cache of tokens. `settings` come from
/// `with_config_file`. Throws Error or UsageError, also if the folder's checkpoint belongs to other data or another
/// shape.
Plan make_plan(TrainSettings settings, const RunFolder& folder, const Team& team, ThreadPool& pool, const Warn& warn);

}  // namespace heed
