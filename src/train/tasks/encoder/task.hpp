// Fine-tuning an encoder as a task for the training loop: classes, a number, tags or embeddings.
#pragma once

#include "train/task.hpp"

namespace heed {

std::unique_ptr<Task> make_encoder_task(const RunContext& run);

/// Its examples are those of `EncoderExample`. The model's head says what the targets are.
std::unique_ptr<Objective> make_encoder_objective(const ObjectiveContext& context);

}  // namespace heed
