#include "train/budget.hpp"

#include <algorithm>

namespace heed {

Budget::Budget(const LoopSettings& settings, std::int64_t steps)
    : schedule_{settings.schedule, settings.learning_rate, settings.warmup, steps},
      seconds_(60 * settings.length.minutes()) {}

Budget::Budget(const LoopSettings& settings, const Task& task)
    : Budget(settings, settings.length.epochs() > 0 ? task.steps_for(settings.length.epochs())
                                                    : std::max<std::int64_t>(1, settings.length.steps())) {}

double Budget::spent(const RunState& state) const {
  const double steps = static_cast<double>(state.step) / static_cast<double>(schedule_.steps);
  return std::min(1.0, seconds_ > 0 ? state.elapsed / seconds_ : steps);
}

double Budget::next_rate(const RunState& state) const {
  optim::Schedule schedule = schedule_;
  if (seconds_ > 0 && state.elapsed > 0) {
    schedule.steps = static_cast<std::int64_t>(static_cast<double>(state.step) / spent(state));
    // The warm-up was chosen before the pace was known, and must not take up a slow machine's whole time.
    schedule.warmup = std::min(schedule.warmup, schedule.steps / 3);
  }
  schedule.steps = std::max<std::int64_t>(schedule.steps, state.step + 1);
  return schedule.rate(state.step + 1);
}

}  // namespace heed
