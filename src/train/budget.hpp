// When a run ends, and the learning rate on the way there.
#pragma once

#include <cstdint>

#include "train/checkpoint.hpp"
#include "train/corpus/batches.hpp"
#include "train/schedule.hpp"
#include "train/settings.hpp"

namespace heed {

class Budget {
 public:
  /// `settings` have their defaults.
  Budget(const TrainSettings& settings, const Batches& batches);

  /// From 0 to 1.
  double spent(const RunState& state) const;
  bool is_spent(const RunState& state) const { return spent(state) >= 1; }

  /// For the step after `state`. Under a budget of time, the schedule spans the steps that the pace so far will give.
  double next_rate(const RunState& state) const;

 private:
  Schedule schedule_;
  double seconds_;
};

}  // namespace heed
