// The training loop. It knows no task.
#pragma once

#include "train/ranks.hpp"
#include "train/task.hpp"

namespace heed {

struct TrainingOutcome {
  bool finished = false;  ///< otherwise it was paused or interrupted, and can resume
  int signal = 0;         ///< what interrupted it
  std::int64_t step = 0;
  std::string validation{};  ///< the saved model's scores, if it has any
  std::string conclusion{};  ///< the task's
};

/// Trains into the folder `settings.out`, reporting on stderr. `settings` come from `with_config_file`. Throws
/// UsageError or Error, leaving whatever was last saved as it was. This is for rank 0; the others follow.
TrainingOutcome train(TrainSettings settings, const TaskKind& kind, Ranks& ranks, const Warn& warn);

}  // namespace heed
