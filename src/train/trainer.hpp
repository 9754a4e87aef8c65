// The training loop. It knows no task.
#pragma once

#include "train/ranks.hpp"
#include "train/task.hpp"

namespace heed {

struct TrainingOutcome {
  bool finished = false;        ///< otherwise it was paused or interrupted, and can resume
  int signal = 0;               ///< what interrupted it
  std::int64_t step = 0;        ///< the last one that was made
  std::int64_t model_step = 0;  ///< the one whose model is in the folder
  std::string validation{};     ///< the saved model's scores, if it has any
  std::string conclusion{};     ///< from `Task::conclude`
};

/// Trains into the folder of `--out`, reporting on stderr. `given` comes from `with_config_file`. Throws
/// UsageError or Error, leaving whatever was last saved as it was. This is for rank 0; the others follow.
TrainingOutcome train(Choices given, const TaskKind& kind, Ranks& ranks, const Warn& warn);

}  // namespace heed
