// What a run tells its user, on stderr.
#pragma once

#include <string>

#include "support/progress.hpp"
#include "train/budget.hpp"
#include "train/task.hpp"

namespace heed {

/// "1 step", "2 steps"
std::string counted(std::int64_t count, std::string_view noun);

/// Its arguments must outlive it.
class Report {
 public:
  Report(const RunContext& run, const Task& task, const Budget& budget) : run_(run), task_(task), budget_(budget) {}

  /// The summary, and how the run departs from the checkpoint that it resumes.
  void begin(const RunState& state, int ranks);
  /// Takes an update's loss into the mean that the bar shows.
  void add(const UpdateResult& result);
  /// Whether `progress` has something to show.
  bool is_due(const RunState& state) const {
    return progress_.is_due() || (!told_time_ && state.elapsed - start_.elapsed >= 1);
  }
  /// Moves the bar. The summary's last line, the expected time, waits here until the pace has been measured.
  void progress(const RunState& state, bool about_to_print);
  void validation(const Validation& result, bool is_best);
  void note(std::string_view line) { progress_.print(line); }

 private:
  void summarise_recipe(int ranks);
  void summarise_resumption(const RunState& state, int threads);

  const RunContext& run_;
  const Task& task_;
  const Budget& budget_;
  Progress progress_{Progress::natural_style(), 10};
  RunState start_;
  double recent_loss_ = 0;
  bool told_time_ = false;
};

}  // namespace heed
