#include "train/tasks/language/defaults.hpp"

#include <algorithm>
#include <cmath>

#include "model/summary.hpp"
#include "train/tasks/recipe.hpp"
#include "train/settings/model_settings.hpp"

namespace heed {
namespace {

double power_of_two_near(double value) { return std::exp2(std::round(std::log2(value))); }

double usual_text_epochs(const TrainSettings& settings, const TextWorkload& work) {
  return std::round(
      std::clamp((settings.init ? 1 : 10) * std::sqrt(1e6 / work.tokens), 1.0, settings.init ? 3.0 : 30.0));
}

/// Of a token's forward pass.
double multiply_adds_of(const ModelConfig& config, double context) {
  const ModelSummary summary = summarize(config);
  double total = 0;
  for (const auto& [axis, count] : summary.multiply_adds) total += count;
  for (const auto& [axes, count] : summary.attention_multiply_adds) total += count * context;
  return total;
}

/// The tokens that the run will see. For a time budget it is a guess, which the decay does not rely on.
double tokens_seen(const TrainSettings& settings, const ModelConfig& config, const TextWorkload& work) {
  if (settings.minutes) {
    const double multiply_adds_a_second = 25e9 * relative_speed(settings);
    return *settings.minutes * 60 * std::pow(work.threads, 0.9) * multiply_adds_a_second /
           multiply_adds_of(config, static_cast<double>(settings.context.value_or(128)));
  }
  if (settings.steps) return static_cast<double>(*settings.steps * settings.batch_tokens.value_or(2048));
  return work.tokens * (settings.epochs ? static_cast<double>(*settings.epochs) : usual_text_epochs(settings, work));
}

/// Qwen3's layout.
ModelConfig decoder_from(TrainSettings& settings, int vocabulary) {
  suggest(settings.heads, std::max<std::int64_t>(1, *settings.width / (*settings.width < 256 ? 32 : 64)));
  suggest(settings.feed_forward, (*settings.width * 8 / 3 + 31) / 32 * 32);
  // A small table costs nothing, and is better on its own.
  suggest(settings.untied_output, vocabulary <= 1024);
  ModelConfig config;
  config.family = Family::decoder;
  config.vocabulary = vocabulary;
  take_sizes(config, settings);
  config.kv_heads = static_cast<int>(settings.kv_heads.value_or(0));
  config.positions = Positions::rotary;
  config.norm_kind = nn::NormKind::rms;
  config.activation = nn::Activation::swish;
  config.gated = config.qk_norm = true;
  config.linear_bias = config.scale_embeddings = false;
  validate(config);
  return config;
}

}  // namespace

void suggest_text_tokenizer(TrainSettings& settings, std::size_t bytes, std::size_t alphabet) {
  suggest(settings.target_tokenizer, !settings.vocab_size && bytes < 1'500'000 && alphabet <= 256 ? "char" : "bpe");
}

ModelConfig suggest_decoder(TrainSettings& settings, const TextWorkload& work) {
  // The largest size that sees enough tokens for each parameter, and has no more of those than the text has tokens.
  constexpr std::array<std::pair<int, int>, 9> sizes{
      {{2, 64}, {3, 96}, {4, 128}, {4, 192}, {6, 256}, {8, 320}, {8, 512}, {12, 640}, {12, 768}}};
  constexpr double tokens_a_parameter = 7;
  std::pair chosen = sizes.front();
  for (const auto& size : sizes) {
    TrainSettings trial;
    trial.decoder_layers = size.first, trial.width = size.second;
    const ModelConfig config = decoder_from(trial, work.vocabulary);
    const double parameters = 12.0 * size.first * size.second * size.second;
    if (tokens_seen(settings, config, work) >= tokens_a_parameter * parameters && parameters <= 2 * work.tokens)
      chosen = size;
  }
  suggest(settings.decoder_layers, chosen.first);
  suggest(settings.width, settings.heads
                              ? (chosen.second + 2 * *settings.heads - 1) / (2 * *settings.heads) * 2 * *settings.heads
                              : chosen.second);
  suggest(settings.context, std::clamp(std::min(power_of_two_near(static_cast<double>(*settings.width)),
                                                power_of_two_near(work.tokens / 64)),
                                       16.0, 1024.0));
  ModelConfig config = decoder_from(settings, work.vocabulary);
  config.max_positions = static_cast<int>(*settings.context);
  return config;
}

void suggest_text_recipe(TrainSettings& settings, const ModelConfig& config, const TextWorkload& work) {
  suggest(settings.context, std::min(config.max_positions, 256));
  if (!has_budget(settings)) suggest(settings.epochs, usual_text_epochs(settings, work));
  const auto context = static_cast<double>(*settings.context);
  const auto parameters = static_cast<double>(parameter_count(config));
  // More tokens buy both larger batches and more steps. Each thread should have a window.
  const double wanted =
      settings.steps ? 2048 : power_of_two_near(0.85 * std::sqrt(tokens_seen(settings, config, work)));
  suggest(settings.batch_tokens,
          std::max(std::clamp(wanted, 512.0, 65536.0), context * (settings.init ? 1 : work.threads)));
  settings.batch_tokens = std::max<std::int64_t>(1, *settings.batch_tokens / *settings.context) * *settings.context;
  const double tokens = tokens_seen(settings, config, work), epochs = tokens / work.tokens;
  const double batch = std::min(static_cast<double>(*settings.batch_tokens), work.tokens), steps = tokens / batch;

  suggest(settings.optimizer, settings.init ? "adamw" : "muon");
  const bool muon = settings.optimizer == "muon";
  const double scratch =
      muon ? 0.015 * std::pow(std::min(batch / 3072, 2.0), 0.25) : 0.004 * std::pow(128.0 / config.width, 0.75);
  suggest(settings.learning_rate, two_digits(settings.init ? scratch / (parameters > 3e7 ? 15 : 4) : scratch));
  suggest(settings.schedule, "linear");
  suggest(settings.warmup, two_digits(std::min(steps / (muon ? 50 : 20), 1000.0)));
  // Overfitting sets in after a few passes, and sooner with many parameters for each token.
  const double overfitting = std::log2(std::max(1.0, epochs * std::sqrt(parameters / work.tokens) / 4));
  suggest(settings.dropout, settings.init ? 0 : std::round(std::min(8 * overfitting, 30.0)) / 100);
  suggest(settings.weight_decay, settings.init ? 0.01 : 0.1);
  suggest(settings.label_smoothing, 0);
  suggest(settings.clip_norm, 1);
  suggest(settings.beta1, 0.9);
  suggest(settings.beta2, 0.98);
  suggest(settings.average, 0);
  suggest(settings.keep, "loss");
  suggest(settings.patience, 0);
  suggest(settings.samples, 1);
  suggest_intervals(settings, work.validation_tokens / 3, batch, steps);
}

}  // namespace heed
