#include "train/budget.hpp"

#include <algorithm>

namespace heed {
namespace {

optim::Decay decay_named(std::string_view name) {
  using enum optim::Decay;
  return name == "cosine" ? cosine : name == "inverse-sqrt" ? inverse_sqrt : name == "constant" ? constant : linear;
}

}  // namespace

Budget::Budget(const TrainSettings& settings, std::int64_t steps)
    : schedule_{decay_named(settings.schedule.value_or("")), settings.learning_rate.value_or(0),
                settings.warmup.value_or(0), steps},
      seconds_(60 * settings.minutes.value_or(0)) {}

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
