// Growing a model's vocabulary, for fine-tuning on a script that it lacks.
#pragma once

#include "model/stored_model.hpp"
#include "train/tasks/translation/corpus/training_text.hpp"

namespace heed {

/// Adds a token, and a row of each table, for each character of `text` that is unknown, and tells `warn` which.
void add_missing_characters(StoredModel& model, const ParallelText& text, const Warn& warn);

}  // namespace heed
