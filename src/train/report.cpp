#include "train/report.hpp"

#include <fmt/core.h>

#include "support/printable.hpp"
#include "text/tokenize/tokenizer.hpp"

namespace heed {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_skipped(const Skipped& blank, const Skipped& too_long, std::int64_t max_length) {
  std::string reasons;
  const auto add = [&](const Skipped& skipped, const std::string& reason) {
    if (skipped.count == 0) return;
    reasons += fmt::format("{} {} {} (first at line {})", reasons.empty() ? ":" : ",", skipped.count, reason,
                           skipped.first_line);
  };
  add(blank, "with an empty side");
  add(too_long, fmt::format("longer than {} tokens", max_length));
  return fmt::format("{} skipped{}", blank.count + too_long.count, reasons);
}

std::string describe(const TokenizerBase& tokenizer) {
  return fmt::format("{} {} tokens", tokenizer.size(), tokenizer_name(tokenizer.kind()));
}

std::string describe_budget(const TrainSettings& settings, const Batches& batches) {
  if (settings.minutes) return fmt::format("{} minutes", *settings.minutes);
  if (!settings.epochs) return counted(settings.steps.value_or(0), "step");
  return fmt::format("{} ({})", counted(*settings.epochs, "epoch"),
                     counted(batches.steps_for(*settings.epochs), "step"));
}

}  // namespace

std::string describe(const Scores& scores) {
  return fmt::format("loss {:.4f}, BLEU {:.2f}, exact {:.1f}%", scores.loss, scores.bleu, scores.exact_match);
}

void Report::begin(const RunState& state, const Team& team) {
  start_ = state;
  summarise_data();
  summarise_model();
  summarise_recipe(team);
  if (plan_.checkpoint) {
    summarise_resumption(state, team.workers());
  } else if (plan_.settings.resume.value_or(false)) {
    note("There is no checkpoint to resume yet; starting afresh.");
  }
}

void Report::summarise_data() {
  const TrainSettings& settings = plan_.settings;
  const bool demo = settings.demo.value_or(false);
  note(fmt::format("training    {} {}pairs kept ({} target tokens), {}", plan_.corpus.size(), demo ? "synthetic " : "",
                   plan_.corpus.target_tokens(),
                   describe_skipped(plan_.text.blank_training, plan_.long_training, *settings.max_length)));
  if (!plan_.corpus_origin.empty()) note("tokens      " + printable(plan_.corpus_origin));
  if (plan_.text.validation.size() == 0) return note("validation  none, so the last model is kept");
  const std::string origin =
      has_validation_files(settings)
          ? "kept, " + describe_skipped(plan_.text.blank_validation, plan_.long_validation, *settings.max_length)
          : "held out";
  note(fmt::format("validation  {} pairs {}; every {}, by greedy search and {} BLEU", plan_.text.validation.size(),
                   origin, counted(*settings.valid_every, "step"), *settings.bleu_tokenize));
}

void Report::summarise_model() {
  const StoredModel& model = plan_.model;
  note(model.source_tokenizer == model.target_tokenizer
           ? fmt::format("vocabulary  {} for both sides", describe(*model.source_tokenizer))
           : fmt::format("vocabulary  {} for the source, {} for the target", describe(*model.source_tokenizer),
                         describe(*model.target_tokenizer)));
  const ModelConfig& config = model.config;
  note(fmt::format("model       {} parameters: {} + {} layers, width {}, feed-forward {}, {} heads, {}-norm",
                   parameter_count(config), config.encoder_layers, config.decoder_layers, config.width,
                   config.feed_forward, config.heads, config.norm == NormPlacement::pre ? "pre" : "post"));
}

void Report::summarise_recipe(const Team& team) {
  const TrainSettings& settings = plan_.settings;
  note(fmt::format("budget      {}, {} target tokens a step, on {}{}", describe_budget(settings, batches_),
                   std::min(*settings.batch_tokens, plan_.corpus.target_tokens()), counted(team.workers(), "thread"),
                   team.size() > 1 ? fmt::format(" in {} ranks", team.size()) : ""));
  note(fmt::format(
      "recipe      rate {:g} after {}, then {}; dropout {}; {}", *settings.learning_rate,
      counted(*settings.warmup, "step"), *settings.schedule, *settings.dropout,
      *settings.average > 0 ? "weights averaged over " + counted(*settings.average, "step") : "no averaging"));
}

void Report::summarise_resumption(const RunState& state, int threads) {
  if (budget_.is_spent(state)) {
    return note(fmt::format("The run has used its budget at step {}; a larger one makes it go on.", state.step));
  }
  note(fmt::format("Resuming after step {}.", state.step));
  const TrainSettings& earlier = plan_.checkpoint->settings;
  if (!changes(plan_.settings, earlier, Role::budget).empty()) {
    const bool shorter = budget_.spent(state) > Budget(earlier, batches_).spent(state);
    note(fmt::format("The {} schedule is {} from {} to {}, as if it had always been so: the next rate is {:.3g}.",
                     *plan_.settings.schedule, shorter ? "shortened" : "extended", describe_budget(earlier, batches_),
                     describe_budget(plan_.settings, batches_), budget_.next_rate(state)));
  }
  for (const std::string& change : plan_.changes) note(change + ".");
  if (threads != state.threads) {
    note(fmt::format("The run had {} and now has {}, so sums will round differently.", counted(state.threads, "thread"),
                     threads));
  }
}

void Report::step(const RunState& state, double loss, bool about_to_print) {
  const auto steps = static_cast<double>(state.step - start_.step);
  const double elapsed = state.elapsed - start_.elapsed;
  const double speed =
      static_cast<double>(state.target_tokens - start_.target_tokens) / (state.seconds - start_.seconds);
  const double spent = budget_.spent(state);
  if (!told_time_ && (elapsed >= 1 || about_to_print)) {
    told_time_ = true;
    const double expected = elapsed * (1 - budget_.spent(start_)) / (spent - budget_.spent(start_));
    note(fmt::format("time        about {} expected, at {:.0f} tokens/s", format_duration(expected), speed));
  }
  recent_loss_ += (loss - recent_loss_) / std::min(steps, 20.0);
  progress_.update(spent, fmt::format("step {}  loss {:.3f}  {:.0f} tokens/s", state.step, recent_loss_, speed));
}

void Report::validation(const Validation& result, bool is_best) {
  const std::int64_t step = result.scores.step;
  note(fmt::format("step {} (epoch {:.1f}): validation {}{}", step, batches_.epochs_after(step),
                   describe(result.scores), is_best ? " (best)" : ""));
  const ParallelText& text = plan_.text.validation;
  const std::size_t samples = std::min<std::size_t>(*plan_.settings.samples, text.size());
  const auto shown = [](const std::string& line) { return truncate_to_width(printable(line), 200); };
  for (std::size_t i = 0; i < samples; ++i) {
    const std::size_t at = i * text.size() / samples;
    note(fmt::format("    {}\n    > {}", shown(text.sources[at]), shown(result.translations[at])));
  }
}

}  // namespace heed
