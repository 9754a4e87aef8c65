// Translation as a task for the training loop.
#pragma once

#include <span>

#include "train/task.hpp"

namespace heed {

std::unique_ptr<Task> make_translation_task(const RunContext& run);

std::unique_ptr<Objective> make_translation_objective(const ObjectiveContext& context);

/// Pairs of like lengths should stand together, in runs of a few hundred tokens.
Examples examples_of(std::span<const TokenPair> pairs);

/// By the value of `--keep`. The loss settles a tie, and decides while both BLEU scores are too low to mean anything.
bool is_better_translator(const Scores& scores, const Scores& than, Keep measure);

}  // namespace heed
