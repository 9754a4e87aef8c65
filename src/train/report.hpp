// What a run tells its user, on stderr.
#pragma once

#include <string>

#include "support/progress.hpp"
#include "train/budget.hpp"
#include "train/plan.hpp"
#include "train/validation.hpp"

namespace heed {

/// "loss 1.6120, BLEU 38.52, exact 9.8%"
std::string describe(const Scores& scores);

/// Its arguments must outlive it.
class Report {
 public:
  Report(const Plan& plan, const Batches& batches, const Budget& budget)
      : plan_(plan), batches_(batches), budget_(budget) {}

  /// The summary, and how the run departs from the checkpoint that it resumes.
  void begin(const RunState& state, const Team& team);
  /// Moves the bar. The summary's last line, the expected time, waits here until the pace has been measured.
  void step(const RunState& state, double loss, bool about_to_print);
  void validation(const Validation& result, bool is_best);
  void note(std::string_view line) { progress_.print(line); }

 private:
  void summarise_data();
  void summarise_model();
  void summarise_recipe(const Team& team);
  void summarise_resumption(const RunState& state, int threads);

  const Plan& plan_;
  const Batches& batches_;
  const Budget& budget_;
  Progress progress_{Progress::natural_style(), 10};
  RunState start_;
  double recent_loss_ = 0;
  bool told_time_ = false;
};

}  // namespace heed
