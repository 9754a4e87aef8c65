#include "train/trainer.hpp"

#include <fmt/ranges.h>

#include <chrono>
#include <cmath>

#include <heed/optim/moving_average.hpp>

#include "device/devices.hpp"
#include "store/arch/adapters.hpp"
#include "store/model_folder.hpp"
#include "support/interrupts.hpp"
#include "train/curves.hpp"
#include "train/learner.hpp"
#include "train/report.hpp"

namespace heed {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

LearnerSettings learner_settings(const Task& task, bool recomputes) {
  const LoopSettings& loop = task.settings();
  LearnerSettings settings{.seed = static_cast<std::uint64_t>(loop.seed),
                           .dropout = static_cast<float>(loop.dropout),
                           .label_smoothing = static_cast<float>(loop.label_smoothing),
                           .beta1 = static_cast<float>(loop.beta1),
                           .beta2 = static_cast<float>(loop.beta2),
                           .weight_decay = static_cast<float>(loop.weight_decay),
                           .clip_norm = static_cast<float>(loop.clip_norm),
                           .muon = loop.uses_muon(),
                           .precision = loop.precision,
                           .lora = loop.lora,
                           .base_precision = loop.base_precision,
                           .recomputes = recomputes};
  task.complete(settings);
  return settings;
}

/// Replaces `--precision` with the one that the device will use, so that the saved settings name that one.
void fit_precision(Choices& given, std::string_view device, const Warn& warn) {
  const MatmulPrecision asked = given.has("precision") ? chosen_precision(given) : MatmulPrecision::fastest;
  given.set("precision", precision_name(precision_on(device, asked)));
  if (asked != MatmulPrecision::fastest && asked != precision_on(device, asked))
    warn(fmt::format("this {} has no {} products, so training uses float32",
                     device.starts_with("cuda") ? "GPU" : "processor", precision_name(asked)));
}

void refuse_resuming(const RunFolder& folder, const std::vector<std::string>& differences) {
  if (differences.empty()) return;
  throw Error(fmt::format("cannot resume {0}: {1}. To start a new run from its model, use --init {0} and another --out",
                          folder.path().string(), fmt::join(differences, "; ")));
}

std::vector<std::string> changed_data(const Digests& now, Digests before) {
  std::vector<std::string> differences;
  for (const auto& [part, digest] : now) {
    if (before[part] == digest) continue;
    differences.push_back(fmt::format("the {} data differs (it was {}, and is now {})", part, before[part], digest));
  }
  return differences;
}

void continue_from(const Choices& earlier, const RunFolder& folder, Choices& given) {
  if (earlier.has("text")) given.keep_to_decoder();
  std::vector<std::string> differences = given.changes(earlier, Role::identity);
  // A model from --init brings its own shape, which is checked against the model itself.
  if (!earlier.has("init")) {
    for (std::string& change : given.changes(earlier, Role::shape)) differences.push_back(std::move(change));
  }
  refuse_resuming(folder, differences);
  given.inherit(earlier);
}

class Trainer {
 public:
  /// `start` is the task's model as it is trained.
  Trainer(const RunContext& run, Task& task, const StoredModel& start, MakeObjective make, Ranks& ranks)
      : run_(run),
        settings_(task.settings()),
        folder_(run.folder),
        task_(task),
        ranks_(ranks),
        learner_(
            ranks.make_learner(make, start.config, learner_settings(task, run.recomputes), run.runtime, start.weights)),
        budget_(settings_, task),
        report_(run, task, budget_) {
    if (!start.weights.empty() && !run.checkpoint) learner_.set_weights(start.weights);
    if (settings_.average > 0) average_.emplace(learner_.parameters(), settings_.average);
    if (!run.checkpoint) return;
    state_ = run.checkpoint->state;
    run.checkpoint->restore(state_dict());
  }

  TrainingOutcome run() {
    const Interrupts interrupts;
    ranks_.send_state(learner_);
    begin();
    int signal = 0;
    const auto start = Clock::now();
    const double earlier = state_.elapsed;
    const auto pause_at = run_.given.get<std::int64_t>("pause-at");
    for (bool paused = false; !paused && !is_over();) {
      update();
      state_.elapsed = earlier + seconds_since(start);
      signal = interrupts.received() != 0 ? interrupts.received() : ranks_.signal();
      paused = signal != 0 || state_.step == pause_at;
      attend_to_step(paused);
    }
    // The checkpoint does not count this line, so a resumed run's log reads like an unbroken one's.
    log();
    draw_curves();
    if (!budget_.is_spent(state_) && is_over()) {
      report_.note(fmt::format("Stopping early: no better model in {} validations.", state_.validations_since_best));
    }
    if (is_over() && kept_step() == 0)
      report_.note("Training never beat the starting model, so that is the one that is kept.");
    return outcome(signal != 0 ? signal : interrupts.received());
  }

 private:
  void begin() {
    folder_.claim();
    history_.emplace(folder_.path() / run_files::history, state_.log_lines);
    write_file(folder_.path() / run_files::settings, task_.choices().to_json());
    task_.write_inputs(folder_.path());
    report_.begin(state_, ranks_.size());
    state_.threads = run_.pace.workers;
    if (run_.checkpoint) return recover_model();
    take_snapshot();
    if (settings_.length.steps() > 0 && settings_.warmup > settings_.length.steps())
      run_.warn("--warmup is longer than the run, so the rate never reaches --learning-rate");
    if (!run_.given.has("init") || !task_.has_validation()) return;
    validate();
    if (keeps_best()) save();
  }

  /// The run may have ended between saving its checkpoint and its model, or the model may have been deleted since.
  void recover_model() {
    if (kept_step() == state_.step) return publish();
    if (folder_.has_model()) {
      published_ = kept_step();
      return;
    }
    report_.note(fmt::format("The best model, of step {}, is no longer in the folder; step {} takes its place.",
                             kept_step(), state_.step));
    state_.best = scores_of(state_.step);
    state_.validations_since_best = 0;
    save();
  }

  bool is_over() const {
    return budget_.is_spent(state_) || (settings_.patience > 0 && state_.validations_since_best >= settings_.patience);
  }

  void update() {
    const auto start = Clock::now();
    const std::int64_t step = state_.step + 1;
    const double rate = budget_.next_rate(state_);
    ranks_.update(learner_, task_.examples(step, budget_.spent(state_)), step, rate);
    if (average_) average_->update();
    state_.step = step;
    state_.seconds += seconds_since(start);
  }

  /// Reads back the results of the updates since the last call, which waits for the device.
  void collect_results() {
    const auto start = Clock::now();
    const std::vector<UpdateResult> results = learner_.results();
    state_.seconds += seconds_since(start);
    for (const UpdateResult& result : results) {
      if (!result.is_finite()) {
        state_.step = result.step - 1;
        give_up(result.step);
      }
      state_.target_tokens += result.target_tokens;
      state_.unlogged_tokens += result.target_tokens;
      state_.unlogged_loss += result.loss;
      last_rate_ = result.learning_rate;
      last_gradient_norm_ = result.gradient_norm;
      report_.add(result);
    }
  }

  /// A pause brings no validation, which could change the model that is kept.
  void attend_to_step(bool paused) {
    take_snapshot();
    const auto is_due = [&](std::int64_t every) { return state_.step % every == 0 || is_over(); };
    const bool validating = task_.has_validation() && is_due(settings_.valid_every);
    const bool saving = paused || is_due(settings_.save_every);
    const bool logging = validating || is_due(settings_.log_every);
    if (!logging && !saving && !report_.is_due(state_)) return;
    collect_results();
    report_.progress(state_, validating || paused || is_over());
    if (validating || saving) {
      release_buffers(run_.runtime);
      if (!task_.is_sound(model_with(weights_in(learner_.parameters().state_dict())))) give_up(state_.step);
    }
    if (validating) validate();
    if (logging) log();
    if (saving || is_over() || (keeps_best() && kept_step() == state_.step)) save();
    if (validating || saving) draw_curves();
  }

  void take_snapshot() const {
    if (settings_.snapshot_every == 0 || state_.step % settings_.snapshot_every != 0) return;
    const std::string step = std::to_string(state_.step);
    save_model(folder_.path() / run_files::snapshots / ("step-" + step), model_with(current()), {{"step", step}});
  }

  void validate() {
    Validation result = task_.validate(model_with(current()));
    if (!std::isfinite(result.scores.loss)) give_up(state_.step);
    result.scores.step = state_.step;
    state_.latest = result.scores;
    const bool is_best = !state_.best || task_.is_better(result.scores, *state_.best);
    state_.validations_since_best = is_best ? 0 : state_.validations_since_best + 1;
    if (is_best) state_.best = result.scores;
    release_buffers(run_.runtime);
    report_.validation(result, is_best);
  }

  void log() {
    if (state_.unlogged_tokens == 0) return;
    history_->append({state_.step, task_.epochs_after(state_.step),
                      state_.unlogged_loss / static_cast<double>(state_.unlogged_tokens), last_rate_,
                      last_gradient_norm_, state_.seconds, state_.target_tokens, scores_of(state_.step)});
    state_.unlogged_loss = 0;
    state_.unlogged_tokens = 0;
    state_.log_lines = std::ssize(history_->lines());
  }

  void draw_curves() const {
    write_file(folder_.path() / run_files::curves, curves_svg(history_->lines(), task_.main_metric()));
  }

  /// The checkpoint goes first, as the model can be made again from it. A best model is saved at once and kept nowhere
  /// else, which spares memory a copy of the weights.
  void save() {
    save_checkpoint(folder_.checkpoint(), task_.choices(), task_.digests(), state_, state_dict());
    publish();
  }

  void publish() {
    if (published_ == kept_step()) return;
    save_model(folder_.path(), model_with(current()), {{"step", std::to_string(kept_step())}});
    published_ = kept_step();
  }

  [[noreturn]] void give_up(std::int64_t step) {
    log();
    const std::string left =
        published_ ? fmt::format("the model of step {} is kept in {}", *published_, folder_.path().string())
                   : "no model had been saved";
    throw Error(
        fmt::format("training diverged at step {}, where the loss is not finite; {}. Try --resume with a "
                    "--learning-rate lower than {:g} or a longer --warmup",
                    step, left, settings_.learning_rate));
  }

  /// A model that validated well before the run diverged is still worth keeping.
  void check_better_than_guessing(const std::optional<Scores>& kept) const {
    const double guessing = loss_of_guessing(task_);
    const double loss = history_->lines().empty() ? 0 : history_->lines().back().loss;
    if (!has_diverged(task_, loss) || (kept && kept->loss < guessing)) return;
    throw Error(fmt::format(
        "training diverged: its loss ended at {:.4g}, where guessing gives {:.3g}, so the model in {} is of "
        "no use. Train again with a --learning-rate lower than {:g} or a longer --warmup",
        loss, guessing, folder_.path().string(), settings_.learning_rate));
  }

  TrainingOutcome outcome(int signal) {
    if (!is_over()) return {false, signal, state_.step, kept_step()};
    const std::optional<Scores> scores = keeps_best() ? state_.best : scores_of(state_.step);
    check_better_than_guessing(scores);
    return {
        true, signal, state_.step, kept_step(), scores ? task_.describe(*scores) : "", task_.conclude(folder_.path())};
  }

  std::optional<Scores> scores_of(std::int64_t step) const {
    return state_.latest && state_.latest->step == step ? state_.latest : std::nullopt;
  }

  /// The weights to validate and save: the moving average, if there is one.
  WeightMap current() const {
    return average_ ? weights_in(average_->state_dict(), "average.values.")
                    : weights_in(learner_.parameters().state_dict());
  }
  bool keeps_best() const { return state_.best && settings_.keep != Keep::last; }
  std::int64_t kept_step() const { return keeps_best() ? state_.best->step : state_.step; }

  StoredModel model_with(WeightMap weights) const {
    StoredModel model = task_.model();
    weights = task_.as_saved(std::move(weights));
    if (settings_.lora) {
      model.adapter = {.base_model = *run_.given.get<std::string>("init"),
                       .lora = *settings_.lora,
                       .base = model.weights,
                       .trained = weights,
                       .in_memory = learner_.frozen()};
    }
    model.weights = model.adapter ? merged_weights(model.config, *model.adapter) : weights;
    return model;
  }

  StateDict state_dict() const {
    return learner_.state_dict().add("", average_ ? average_->state_dict() : StateDict());
  }

  const RunContext& run_;
  const LoopSettings& settings_;
  const RunFolder& folder_;
  Task& task_;
  Ranks& ranks_;
  Learner learner_;
  Budget budget_;
  Report report_;
  std::optional<History> history_;
  RunState state_;
  std::optional<optim::MovingAverage<float>> average_;
  std::optional<std::int64_t> published_;  ///< the step of the folder's model
  double last_rate_ = 0;
  double last_gradient_norm_ = 0;
};

}  // namespace

std::string RunContext::starting_name() const {
  return folder.has_model() ? folder.path().string() : given.get<std::string>("init").value();
}

StoredModel RunContext::starting_model() const {
  StoredModel model = open_model(starting_name());
  if (const auto adapter = std::exchange(model.adapter, {}); adapter && folder.has_model()) {
    for (auto& [name, tensor] : model.weights) {
      if (!adapter->trained.contains(name)) tensor = adapter->base.at(name);
    }
  }
  return model;
}

TrainingOutcome train(Choices given, const TaskKind& kind, Ranks& ranks, const Warn& warn) {
  ranks.check_same_call();
  const auto out = given.get<std::string>("out");
  if (!out) throw UsageError("train needs --out DIR, the folder for the model; see heed train --help");
  const RunFolder folder(*out, given.is_on("resume"));
  const Runtime runtime(ranks.runtime_options());
  std::optional<Checkpoint> checkpoint;
  if (folder.has_checkpoint()) continue_from(checkpoint.emplace(folder.checkpoint()).settings, folder, given);
  // A run that has moved to a device without its 16-bit format takes the fastest there.
  if (const auto saved = chosen_precision(given); checkpoint && saved != precision_on(runtime.device(), saved))
    given.erase({"precision"});
  chosen_length(given);  // refuses rival budgets before any slow work
  if (given.has("lora") && !given.has("init")) throw UsageError("--lora adapts a trained model; name one with --init");
  if (!given.has("lora") && given.has_any({"lora-alpha", "base-precision"}))
    throw UsageError("--lora-alpha and --base-precision go with --lora");
  fit_precision(given, runtime.device(), warn);

  const auto check_data = [&](const Digests& digests) {
    if (checkpoint) refuse_resuming(folder, changed_data(digests, checkpoint->digests));
  };
  bool recomputes = false;
  const auto check_room = [&](const ModelConfig& config, bool averages, std::size_t examples) {
    release_buffers(runtime);
    std::vector<TrainingProcess> processes(ranks.processes().begin(), ranks.processes().end());
    processes[0].room = memory_room();  // measured again, as this rank has read the text by now
    recomputes = needs_recomputation(config, processes, {averages, given.has("lora")}, examples);
  };
  const Pace pace =
      given.has("minutes") ? measure_pace(runtime, chosen_precision(given), ranks.workers()) : Pace{ranks.workers()};
  const RunContext run{given,      folder,    checkpoint ? &*checkpoint : nullptr, runtime, pace, warn, check_data,
                       check_room, recomputes};
  const std::unique_ptr<Task> task = kind.prepare(run);
  return Trainer(run, *task, task->as_trained(), kind.make_objective, ranks).run();
}

}  // namespace heed
