// When a run ends, and the learning rate on the way there.
#pragma once

#include <cstdint>

#include <heed/optim/schedule.hpp>

#include "train/task.hpp"

namespace heed {

class Budget {
 public:
  /// `steps` is what the epochs or steps of the settings come to.
  Budget(const LoopSettings& settings, std::int64_t steps);
  Budget(const LoopSettings& settings, const Task& task);

  /// From 0 to 1.
  double spent(const RunState& state) const;
  bool is_spent(const RunState& state) const { return spent(state) >= 1; }

  /// For the step after `state`. Under a budget of time, the schedule spans the steps that the pace so far will give.
  double next_rate(const RunState& state) const;

 private:
  optim::Schedule schedule_;
  double seconds_;
};

}  // namespace heed
