#include "train/trainer.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include <heed/error.hpp>

#include "support/interrupts.hpp"
#include "train/average.hpp"
#include "train/curves.hpp"
#include "train/learner.hpp"
#include "train/memory.hpp"
#include "train/ranks/followers.hpp"
#include "train/report.hpp"

namespace heed {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

LearnerSettings learner_settings(const TrainSettings& settings) {
  return {.seed = static_cast<std::uint64_t>(*settings.seed),
          .dropout = static_cast<float>(*settings.dropout),
          .label_smoothing = static_cast<float>(*settings.label_smoothing),
          .beta1 = static_cast<float>(*settings.beta1),
          .beta2 = static_cast<float>(*settings.beta2),
          .weight_decay = static_cast<float>(*settings.weight_decay),
          .clip_norm = static_cast<float>(*settings.clip_norm)};
}

void write_lines(const std::filesystem::path& file, const std::vector<std::string>& lines) {
  std::string text;
  for (std::string line : lines) {
    std::replace(line.begin(), line.end(), '\n', ' ');
    text += line + '\n';
  }
  write_file(file, text);
}

/// What repeats the run, and the validation pairs if they are in no file yet.
void write_inputs(const Plan& plan, const std::filesystem::path& folder) {
  write_file(folder / run_files::settings, settings_json(plan.settings));
  if (has_validation_files(plan.settings) || plan.text.validation.size() == 0) return;
  write_lines(folder / run_files::validation_source, plan.text.validation.sources);
  write_lines(folder / run_files::validation_target, plan.text.validation.targets);
}

class Trainer {
 public:
  Trainer(const Plan& plan, const RunFolder& folder, Team& team, ThreadPool& pool)
      : plan_(plan),
        settings_(plan.settings),
        folder_(folder),
        team_(team),
        pool_(pool),
        learner_(plan.model.config, plan.model.weights, learner_settings(settings_), pool, &team),
        batches_(plan.corpus, *settings_.batch_tokens, *settings_.seed, settings_.epochs.value_or(0)),
        budget_(settings_, batches_),
        report_(plan, batches_, budget_) {
    if (*settings_.average > 0) average_.assign(learner_.parameters().begin(), learner_.parameters().end());
    if (!plan.checkpoint) return;
    state_ = plan.checkpoint->state;
    plan.checkpoint->restore(state_vectors());
  }

  TrainingOutcome run() {
    const Interrupts interrupts;
    Followers followers(team_, learner_, plan_.model.config, learner_settings(settings_));
    begin();
    int signal = 0;
    const auto start = Clock::now();
    const double earlier = state_.elapsed;
    for (bool paused = false; !paused && !is_over();) {
      const double loss = update(followers);
      state_.elapsed = earlier + seconds_since(start);
      signal = interrupts.received() != 0 ? interrupts.received() : followers.signal();
      paused = signal != 0 || state_.step == settings_.pause_at;
      attend_to_step(loss, paused);
    }
    // The checkpoint does not count this line, so a resumed run's log reads like an unbroken one's.
    log();
    draw_curves();
    if (!budget_.is_spent(state_) && is_over()) {
      report_.note(fmt::format("Stopping early: no better model in {} validations.", state_.validations_since_best));
    }
    return outcome(signal != 0 ? signal : interrupts.received());
  }

 private:
  void begin() {
    folder_.claim();
    history_.emplace(folder_.path() / run_files::history, state_.log_lines);
    write_inputs(plan_, folder_.path());
    report_.begin(state_, team_);
    state_.threads = team_.workers();
    if (plan_.checkpoint) recover_model();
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
    return budget_.is_spent(state_) ||
           (*settings_.patience > 0 && state_.validations_since_best >= *settings_.patience);
  }

  /// Returns the loss for each target token.
  double update(Followers& followers) {
    const auto start = Clock::now();
    const std::int64_t step = state_.step + 1;
    const double rate = budget_.next_rate(state_);
    const UpdateResult result = followers.update(batches_.update(step), step, static_cast<float>(rate));
    if (!result.applied) give_up(step);
    if (!average_.empty()) update_average(average_, learner_.parameters(), step, *settings_.average, pool_);
    state_.step = step;
    state_.target_tokens += result.target_tokens;
    state_.unlogged_tokens += result.target_tokens;
    state_.unlogged_loss += result.loss;
    state_.seconds += seconds_since(start);
    last_rate_ = rate;
    last_gradient_norm_ = result.gradient_norm;
    return result.loss / static_cast<double>(result.target_tokens);
  }

  /// A pause brings no validation, which could change the model that is kept.
  void attend_to_step(double loss, bool paused) {
    const auto is_due = [&](std::int64_t every) { return state_.step % every == 0 || is_over(); };
    const bool validating = plan_.text.validation.size() > 0 && is_due(*settings_.valid_every);
    const bool saving = paused || is_due(*settings_.save_every);
    report_.step(state_, loss, validating || paused || is_over());
    if (validating || saving) {
      release_buffers(pool_);
      const TokenPair probe = plan_.corpus[0];
      if (!is_sound(model_with(learner_.parameters()), {&probe, 1}, pool_)) give_up(state_.step);
    }
    if (validating) validate();
    if (validating || is_due(*settings_.log_every)) log();
    if (saving || is_over() || (keeps_best() && kept_step() == state_.step)) save();
    if (validating || saving) draw_curves();
  }

  void validate() {
    Validation result = validate_model(model_with(current()), plan_.text.validation, *settings_.bleu_tokenize, pool_);
    if (!std::isfinite(result.scores.loss)) give_up(state_.step);
    result.scores.step = state_.step;
    state_.latest = result.scores;
    const bool is_best = !state_.best || is_better(result.scores, *state_.best, *settings_.keep);
    state_.validations_since_best = is_best ? 0 : state_.validations_since_best + 1;
    if (is_best) state_.best = result.scores;
    release_buffers(pool_);
    report_.validation(result, is_best);
  }

  void log() {
    if (state_.unlogged_tokens == 0) return;
    history_->append({state_.step, batches_.epochs_after(state_.step),
                      state_.unlogged_loss / static_cast<double>(state_.unlogged_tokens), last_rate_,
                      last_gradient_norm_, state_.seconds, state_.target_tokens, scores_of(state_.step)});
    state_.unlogged_loss = 0;
    state_.unlogged_tokens = 0;
    state_.log_lines = history_->lines().size();
  }

  void draw_curves() const { write_file(folder_.path() / run_files::curves, curves_svg(history_->lines())); }

  /// The checkpoint goes first, as the model can be made again from it. A best model is saved at once and kept nowhere
  /// else, which spares memory a copy of the weights.
  void save() {
    save_checkpoint(folder_.checkpoint(), settings_, plan_.text.digests, state_, state_vectors());
    publish();
  }

  void publish() {
    if (published_ == kept_step()) return;
    save_model(folder_.path(), model_with(current()), {{"step", std::to_string(kept_step())}});
    published_ = kept_step();
  }

  [[noreturn]] void give_up(std::int64_t step) {
    log();
    const std::string left = published_ ? fmt::format("the model of step {} is kept in {}", *published_, *settings_.out)
                                        : "no model had been saved";
    throw Error(
        fmt::format("training diverged at step {}, where the loss is not finite; {}. Try --resume with a "
                    "--learning-rate lower than {:g} or a longer --warmup",
                    step, left, *settings_.learning_rate));
  }

  TrainingOutcome outcome(int signal) {
    TrainingOutcome result{is_over(), signal, kept_step(), keeps_best() ? state_.best : scores_of(state_.step)};
    if (!result.finished) result.step = state_.step;
    if (result.finished && plan_.text.unseen.size() > 0) {
      const StoredModel saved = open_model(folder_.path().string());
      result.unseen = validate_model(saved, plan_.text.unseen, *settings_.bleu_tokenize, pool_).scores;
      result.unseen_count = plan_.text.unseen.size();
    }
    return result;
  }

  std::optional<Scores> scores_of(std::int64_t step) const {
    return state_.latest && state_.latest->step == step ? state_.latest : std::nullopt;
  }

  /// The weights that stand for this step.
  std::span<float> current() { return average_.empty() ? learner_.parameters() : average_; }
  bool keeps_best() const { return state_.best && *settings_.keep != "last"; }
  std::int64_t kept_step() const { return keeps_best() ? state_.best->step : state_.step; }

  StoredModel model_with(std::span<const float> weights) const {
    StoredModel model = plan_.model;
    model.weights = learner_.named(weights);
    return model;
  }

  StateVectors state_vectors() {
    StateVectors vectors = {{"parameters", learner_.parameters()},
                            {"first_moment", learner_.first_moment()},
                            {"second_moment", learner_.second_moment()}};
    if (!average_.empty()) vectors["average"] = average_;
    return vectors;
  }

  const Plan& plan_;
  const TrainSettings& settings_;
  const RunFolder& folder_;
  Team& team_;
  ThreadPool& pool_;
  Learner learner_;
  Batches batches_;
  Budget budget_;
  Report report_;
  std::optional<History> history_;
  RunState state_;
  std::vector<float> average_;
  std::optional<std::int64_t> published_;  ///< the step of the folder's model
  double last_rate_ = 0;
  double last_gradient_norm_ = 0;
};

}  // namespace

TrainingOutcome train(const TrainSettings& settings, Team& team, const Warn& warn) {
  team.check_same_call();
  if (!settings.out) throw UsageError("train needs --out DIR, the folder for the model; see heed train --help");
  const RunFolder folder(*settings.out, settings.resume.value_or(false));
  ThreadPool pool(team.threads());
  const Plan plan = make_plan(settings, folder, team, pool, warn);
  return Trainer(plan, folder, team, pool).run();
}

}  // namespace heed
