// Language modelling as a task for the training loop.
#pragma once

#include "train/task.hpp"

namespace heed {

std::unique_ptr<Task> make_language_task(const RunContext& run);

std::unique_ptr<Objective> make_language_objective(const ObjectiveContext& context);

}  // namespace heed
