// What the training loop needs of a task. A task turns files into examples, a loss and a validation score.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "train/checkpoint.hpp"
#include "train/objective.hpp"
#include "train/run_folder.hpp"
#include "train/settings/loop_settings.hpp"

namespace heed {

struct Validation {
  Scores scores;                     ///< the loop fills in the step
  std::vector<std::string> samples;  ///< lines to show
};

/// The side of a task that has the files. It lives on rank 0 alone.
class Task {
 public:
  virtual ~Task() = default;

  virtual const LoopSettings& settings() const = 0;
  /// The user's choices with the defaults that were taken, from which the run can be repeated.
  virtual const Choices& choices() const = 0;
  /// Adds what the task's objective needs beyond the loop's settings.
  virtual void complete(LearnerSettings&) const {}
  /// The same for the summary's recipe, after its dropout: ", R-Drop 2".
  virtual std::string describe_regularizers() const { return ""; }

  /// It has weights only if there is a model to start from.
  virtual const StoredModel& model() const = 0;
  /// The model in the form that is trained, and the way back for the weights that have been trained.
  virtual StoredModel as_trained() const { return model(); }
  virtual WeightMap as_saved(WeightMap trained) const { return trained; }
  virtual const Digests& digests() const = 0;
  /// Lines on the data, the vocabulary and the model.
  virtual std::vector<std::string> summary() const = 0;
  /// Saves what is needed to repeat the run's validation and is in no file yet, under names that start with "valid.".
  virtual void write_inputs(const std::filesystem::path& folder) const = 0;

  /// An update's examples depend only on the data, the settings, `step`, which counts from 1, and the share of the
  /// budget that is `spent`.
  virtual Examples examples(std::int64_t step, double spent) = 0;
  /// The tokens that are predicted in one pass over the data.
  virtual std::int64_t epoch_tokens() const = 0;
  virtual std::int64_t steps_for(std::int64_t epochs) const = 0;
  virtual double epochs_after(std::int64_t steps) const = 0;

  /// Whether the model gives a training example a finite perplexity. Weights can all be finite and still fail this.
  virtual bool is_sound(const StoredModel& model) const = 0;
  virtual bool has_validation() const = 0;
  virtual Validation validate(const StoredModel& model) const = 0;
  virtual bool is_better(const Scores& scores, const Scores& than) const = 0;
  /// Such as "loss 1.6120, BLEU 38.52, exact 9.8%".
  virtual std::string describe(const Scores& scores) const = 0;
  /// The metric that is drawn beside the loss.
  virtual MetricName main_metric() const = 0;
  /// A last word on the model in `folder` once the run has finished, or nothing.
  virtual std::string conclude(const std::filesystem::path& folder) const = 0;
};

/// The loss of a model that finds all tokens equally likely.
inline double loss_of_guessing(const Task& task) { return std::log(task.model().config.vocabulary); }
/// A loss can blow up and stay finite.
inline bool has_diverged(const Task& task, double loss) { return loss > 3 * loss_of_guessing(task); }

/// What a task is made from. All of it outlives the task.
struct RunContext {
  const Choices& given;  ///< the flags, over the settings file, over the checkpoint's settings
  const RunFolder& folder;
  const Checkpoint* checkpoint;  ///< the one that the run goes on from, or null
  const Runtime& runtime;
  Pace pace;
  Warn warn;
  /// Throws Error if the checkpoint belongs to other data.
  std::function<void(const Digests&)> check_data;
  /// Throws Error if some rank lacks the memory for this model, its moving average if it `averages`, and the shuffled
  /// order of so many examples.
  std::function<void(const ModelConfig&, bool averages, std::size_t examples)> check_memory;
  /// Whether that check found room only for a run that recomputes its blocks.
  const bool& recomputes;

  /// The run's own model once it has one, and otherwise that of `--init`.
  std::string starting_name() const;
  /// That model, without what this run's adapters have learnt.
  StoredModel starting_model() const;
};

struct TaskKind {
  /// Reads and checks all that the run needs, and writes nothing but caches. Throws Error or UsageError.
  std::unique_ptr<Task> (*prepare)(const RunContext&);
  MakeObjective make_objective;
};

}  // namespace heed
