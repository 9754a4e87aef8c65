// The training loop.
#pragma once

#include <cstdint>
#include <optional>

#include "support/errors.hpp"
#include "train/history.hpp"
#include "train/ranks/team.hpp"
#include "train/settings.hpp"

namespace heed {

struct TrainingOutcome {
  bool finished = false;  ///< otherwise it was paused or interrupted, and can resume
  int signal = 0;         ///< what interrupted it
  std::int64_t step = 0;
  std::optional<Scores> validation{};  ///< of the saved model
  /// For the demo: how the saved model does on sentences that it has neither seen nor been chosen by.
  std::optional<Scores> unseen{};
  std::size_t unseen_count = 0;
};

/// Trains into the folder `settings.out`, reporting on stderr. `settings` come from `with_config_file`. Throws
/// UsageError or Error, leaving whatever was last saved as it was. This is for the team's leader; the other ranks
/// `follow`.
TrainingOutcome train(const TrainSettings& settings, Team& team, const Warn& warn);

}  // namespace heed
