#include "train/tasks/encoder/settings.hpp"

#include <algorithm>
#include <cmath>

#include "model/summary.hpp"

namespace heed {

void check_encoder_choices(const Choices& given) {
  given.refuse_all_but(setting_rows::encoder, "is not for fine-tuning an encoder");
  if (const auto keep = given.get<Keep>("keep"); keep == Keep::bleu || keep == Keep::exact)
    throw UsageError("for an encoder, --keep is score, loss or last");
  if (given.has("valid-data") && given.has("holdout")) throw UsageError("--holdout does not go with --valid-data");
}

LoopSettings resolve_encoder_recipe(Resolver& resolve, const ModelConfig& config, const EncoderWorkload& work) {
  const bool embeds = work.task == EncoderTask::embed;
  LoopSettings settings;
  resolve_basics(settings, resolve);
  const double usual_epochs = std::clamp(std::sqrt((embeds ? 1e4 : 1e5) / work.rows), 1.0, embeds ? 4.0 : 10.0);
  settings.length = chosen_length(resolve.given).value_or(RunLength{RunLength::Unit::epochs, std::round(usual_epochs)});
  if (settings.length.epochs() > 0) resolve.record("epochs", settings.length.epochs());

  const double row_tokens = work.tokens / work.rows, multiply_adds = summarize(config).multiply_adds.at("seq");
  const double seen_rows = settings.length.minutes() > 0
                               ? tokens_in_time(settings, work.pace, config.width, multiply_adds) / row_tokens
                           : settings.length.epochs() > 0 ? work.rows * settings.length.amount
                                                          : HUGE_VAL;
  // A short run needs enough steps more than it needs large ones. For embeddings, a batch is also the negatives.
  const double usual_rows = embeds                ? (seen_rows >= 12'800 ? 64 : 32)
                            : seen_rows >= 16'000 ? 32
                            : seen_rows >= 2000   ? 16
                                                  : 8;
  resolve(settings.batch_tokens, "batch-tokens", std::round(std::min(usual_rows, work.rows) * row_tokens));
  const double batch = std::min(static_cast<double>(settings.batch_tokens), work.tokens),
               batch_rows = std::max(1.0, batch / row_tokens);
  const double steps = settings.length.steps() > 0 ? settings.length.amount : seen_rows / batch_rows;

  // MiniLM, with 11 million weights in its blocks, takes five times the rate of BERT with its 85.
  const double rate =
      (embeds ? 5e-5 : 3e-4) * std::pow(std::max(multiply_adds / 10.6e6, 0.25), -0.75) * std::sqrt(batch_rows / 32);
  resolve(settings.optimizer, "optimizer", OptimizerKind::adamw);
  resolve(settings.learning_rate, "learning-rate",
          settings.lora ? lora_rate(config.width) / (embeds ? 5 : 1) : two_digits(rate));
  resolve(settings.warmup, "warmup", two_digits(std::min(steps / 10, 1000.0)));
  resolve(settings.dropout, "dropout", 0.1);
  resolve(settings.weight_decay, "weight-decay", 0.01);
  const bool is_softmax = work.task == EncoderTask::classify && config.class_scores == ClassScores::softmax;
  resolve(settings.label_smoothing, "label-smoothing", is_softmax ? 0.1 : 0);
  resolve(settings.average, "average", 0);
  resolve(settings.keep, "keep", Keep::score);
  resolve_intervals(settings, resolve, work.validation_rows * row_tokens, batch, steps);
  return settings;
}

}  // namespace heed
