#include "train/report.hpp"

#include <fmt/core.h>

#include "device/gpus.hpp"

namespace heed {
namespace {

std::string describe_workers(const RunContext& run) {
  const detail::Gpu* gpu = gpu_of(detail::active_device);
  return gpu != nullptr ? fmt::format("{} ({})", run.runtime.device(), gpu->info.name)
                        : counted(run.pace.workers, "thread");
}

std::string describe_budget(const RunLength& length, const Task& task) {
  if (length.minutes() > 0) return fmt::format("{} minute{}", length.minutes(), length.minutes() == 1 ? "" : "s");
  if (length.steps() > 0) return counted(length.steps(), "step");
  return fmt::format("{} ({})", counted(length.epochs(), "epoch"), counted(task.steps_for(length.epochs()), "step"));
}

std::string schedule_name(const Task& task) { return *task.choices().get<std::string>("schedule"); }

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void Report::begin(const RunState& state, int ranks) {
  start_ = state;
  for (const std::string& line : task_.summary()) note(line);
  summarise_recipe(ranks);
  if (run_.checkpoint) {
    summarise_resumption(state, run_.pace.workers);
  } else if (run_.given.is_on("resume")) {
    note("There is no checkpoint to resume yet; starting afresh.");
  }
}

void Report::summarise_recipe(int ranks) {
  const LoopSettings& settings = task_.settings();
  note(fmt::format("budget      {}, {} target tokens a step, on {}{}", describe_budget(settings.length, task_),
                   std::min(settings.batch_tokens, task_.epoch_tokens()), describe_workers(run_),
                   ranks > 1 ? fmt::format(" in {} ranks", ranks) : ""));
  if (const auto& lora = settings.lora) {
    note(fmt::format("adapters    LoRA of rank {} and alpha {} on every linear map of the blocks{}", lora->rank,
                     lora->alpha,
                     settings.base_precision == Precision::int8 ? ", whose own weights are rounded to 8 bits" : ""));
  }
  if (run_.recomputes) note("memory      is short, so the backward pass recomputes each block");
  note(fmt::format(
      "recipe      {} in {}, rate {:g} after {}, then {}; dropout {}{}; {}", settings.uses_muon() ? "Muon" : "AdamW",
      precision_name(settings.precision), settings.learning_rate, counted(settings.warmup, "step"),
      schedule_name(task_), settings.dropout, task_.describe_regularizers(),
      settings.average > 0 ? "weights averaged over " + counted(settings.average, "step") : "no averaging"));
}

void Report::summarise_resumption(const RunState& state, int threads) {
  if (budget_.is_spent(state)) {
    return note(fmt::format("The run has used its budget at step {}; a larger one makes it go on.", state.step));
  }
  note(fmt::format("Resuming after step {}.", state.step));
  const Choices& saved = run_.checkpoint->settings;
  if (!task_.choices().changes(saved, Role::budget).empty()) {
    LoopSettings earlier = task_.settings();
    earlier.length = chosen_length(saved).value_or(RunLength());
    const bool shorter = budget_.spent(state) > Budget(earlier, task_).spent(state);
    note(fmt::format("The {} schedule is {} from {} to {}, as if it had always been so: the next rate is {:.3g}.",
                     schedule_name(task_), shorter ? "shortened" : "extended", describe_budget(earlier.length, task_),
                     describe_budget(task_.settings().length, task_), budget_.next_rate(state)));
  }
  for (const std::string& change : task_.choices().changes(saved, Role::recipe)) note(change + ".");
  if (threads != state.threads) {
    note(fmt::format("The run had {} and now has {}, so sums will round differently.", counted(state.threads, "thread"),
                     threads));
  }
}

void Report::add(const UpdateResult& result) {
  const double loss = result.loss / static_cast<double>(result.target_tokens);
  recent_loss_ += (loss - recent_loss_) / std::min(static_cast<double>(result.step - start_.step), 20.0);
}

void Report::progress(const RunState& state, bool about_to_print) {
  const double elapsed = state.elapsed - start_.elapsed;
  const double speed =
      static_cast<double>(state.target_tokens - start_.target_tokens) / (state.seconds - start_.seconds);
  const double spent = budget_.spent(state);
  if (!told_time_ && (elapsed >= 1 || about_to_print)) {
    told_time_ = true;
    const double expected = elapsed * (1 - budget_.spent(start_)) / (spent - budget_.spent(start_));
    note(fmt::format("time        about {} expected, at {:.0f} tokens/s", format_duration(expected), speed));
  }
  progress_.update(spent, fmt::format("step {}  loss {:.3f}  {:.0f} tokens/s", state.step, recent_loss_, speed));
}

void Report::validation(const Validation& result, bool is_best) {
  const std::int64_t step = result.scores.step;
  const std::string when =
      step == 0 ? "starting model" : fmt::format("step {} (epoch {:.1f})", step, task_.epochs_after(step));
  const bool is_good = is_best && !has_diverged(task_, result.scores.loss);
  note(fmt::format("{}: validation {}{}", when, task_.describe(result.scores), is_good ? " (best)" : ""));
  for (const std::string& line : result.samples) note(line);
}

}  // namespace heed
