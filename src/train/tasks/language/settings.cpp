#include "train/tasks/language/settings.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <heed/error.hpp>

#include "model/summary.hpp"

namespace heed {
namespace {

double power_of_two_near(double value) { return std::exp2(std::round(std::log2(value))); }

RunLength text_run_length(const Choices& given, const TextWorkload& work) {
  const bool tunes = given.has("init");
  const double epochs = std::clamp((tunes ? 1 : 10) * std::sqrt(1e6 / work.tokens), 1.0, tunes ? 3.0 : 30.0);
  return chosen_length(given).value_or(RunLength{RunLength::Unit::epochs, std::round(epochs)});
}

/// The tokens that the run will see.
double tokens_seen(const LanguageSettings& settings, const ModelConfig& config, const TextWorkload& work) {
  if (settings.length.minutes() > 0)
    return tokens_in_time(settings, work.pace, config.width, summarize(config).multiply_adds_a_token(settings.context));
  if (settings.length.steps() > 0) return static_cast<double>(settings.length.steps() * settings.batch_tokens);
  return work.tokens * settings.length.amount;
}

/// A window should hold a whole conversation.
int context_for_conversations(const TextWorkload& work) {
  return std::min((work.conversation_tokens + 15) / 16 * 16, 2048);
}

struct DecoderSize {
  int layers, width;
};

/// The blocks are those of Qwen3.
ModelConfig decoder_of_size(Resolver& resolve, DecoderSize size, int vocabulary) {
  ModelConfig config;
  config.family = Family::decoder;
  config.vocabulary = vocabulary;
  resolve(config.layers, "decoder-layers", size.layers);
  resolve(config.width, "width", size.width);
  resolve(config.heads, "heads", std::max(1, config.width / (config.width < 256 ? 32 : 64)));
  resolve(config.feed_forward, "feed-forward", (std::int64_t{config.width} * 8 / 3 + 31) / 32 * 32);
  config.head_dim = resolve.given.get<int>("head-dim").value_or(0);
  config.kv_heads = resolve.given.get<int>("kv-heads").value_or(0);
  // With a small vocabulary, an output layer of its own costs few parameters and gives a lower loss.
  bool untied = false;
  resolve(untied, "untied-output", vocabulary <= 1024);
  config.tie_output = !untied;
  config.positions = Positions::rotary;
  config.norm_kind = nn::NormKind::rms;
  config.activation = nn::Activation::swish;
  config.gated = config.qk_norm = true;
  config.linear_bias = config.scale_embeddings = false;
  validate(config);
  return config;
}

/// The largest size that the budget gives enough tokens for each parameter, with at most two parameters for each token
/// of the text.
DecoderSize size_for_budget(const Choices& given, const TextWorkload& work) {
  constexpr std::array<DecoderSize, 9> sizes{
      {{2, 64}, {3, 96}, {4, 128}, {4, 192}, {6, 256}, {8, 320}, {8, 512}, {12, 640}, {12, 768}}};
  constexpr double tokens_a_parameter = 5;
  LanguageSettings typical;
  typical.length = text_run_length(given, work);
  typical.precision = chosen_precision(given);
  typical.context = given.get<int>("context").value_or(128);
  typical.batch_tokens = given.get<int>("batch-tokens").value_or(2048);
  DecoderSize chosen = sizes.front();
  for (const DecoderSize size : sizes) {
    Resolver defaults{Choices()};
    const double seen = tokens_seen(typical, decoder_of_size(defaults, size, work.vocabulary), work);
    const double parameters = 12.0 * size.layers * size.width * size.width;
    if (seen >= tokens_a_parameter * parameters && parameters <= 2 * work.tokens) chosen = size;
  }
  return chosen;
}

}  // namespace

TextSettings text_settings(const Choices& given) {
  if (given.has("max-length")) throw UsageError("--max-length is for translation; a language model has a --context");
  given.refuse_all_but(setting_rows::language, "is not for a language model");
  if (const auto keep = given.get<Keep>("keep"); keep && keep != Keep::loss && keep != Keep::last)
    throw UsageError("with --text, --keep is loss or last");
  if (given.has_any({"valid-text", "valid-data"}) && given.has("holdout"))
    throw UsageError("--holdout does not go with --valid-text");
  using Paths = std::vector<std::string>;
  const auto column = given.get<std::string>("columns");
  const auto both = [&](Setting<Paths> text, Setting<Paths> data) {
    Paths paths = given.get(text).value_or(Paths());
    std::ranges::copy(given.get(data).value_or(Paths()), std::back_inserter(paths));
    return paths;
  };
  return {.training = {both("text", "data"), column},
          .validation = {both("valid-text", "valid-data"), column},
          .encoding = given.get<std::string>("encoding").value_or(""),
          .holdout = given.get<std::size_t>("holdout"),
          .cache = given.get<std::string>("cache")};
}

TokenizerKind resolve_text_tokenizer(Resolver& resolve, std::size_t bytes, std::size_t alphabet) {
  const bool is_small = !resolve.given.has("vocab-size") && bytes < 1'500'000 && alphabet <= 256;
  TokenizerKind kind{};
  resolve(kind, "target-tokenizer", is_small ? TokenizerKind::character : TokenizerKind::bpe);
  return kind;
}

ModelConfig resolve_decoder(Resolver& resolve, const TextWorkload& work) {
  DecoderSize size = size_for_budget(resolve.given, work);
  // Rotary positions need heads of an even size.
  if (const auto heads = resolve.given.get<int>("heads"))
    size.width = (size.width + 2 * *heads - 1) / (2 * *heads) * 2 * *heads;
  ModelConfig config = decoder_of_size(resolve, size, work.vocabulary);
  const double usual = std::min({power_of_two_near(config.width), power_of_two_near(work.tokens / 64), 1024.0});
  resolve(config.max_positions, "context", std::max({static_cast<int>(usual), 16, context_for_conversations(work)}));
  return config;
}

LanguageSettings resolve_text_recipe(Resolver& resolve, const ModelConfig& config, const TextWorkload& work) {
  const bool tunes = resolve.given.has("init");
  LanguageSettings settings;
  resolve_basics(settings, resolve);
  resolve(
      settings.context, "context",
      tunes ? std::min(config.max_positions, std::max(256, context_for_conversations(work))) : config.max_positions);
  settings.length = text_run_length(resolve.given, work);
  if (settings.length.epochs() > 0) resolve.record("epochs", settings.length.epochs());

  // More tokens buy both larger batches and more steps. Each thread should have a window, and windows are whole.
  const double wanted =
      settings.length.steps() > 0 ? 2048 : power_of_two_near(0.85 * std::sqrt(tokens_seen(settings, config, work)));
  const double usual =
      std::max(std::clamp(wanted, 512.0, 65536.0), 1.0 * settings.context * (tunes ? 1 : work.pace.workers));
  const auto asked = resolve.given.get<std::int64_t>("batch-tokens").value_or(static_cast<std::int64_t>(usual));
  settings.batch_tokens = std::max<std::int64_t>(1, asked / settings.context) * settings.context;
  resolve.record("batch-tokens", settings.batch_tokens);

  const auto parameters = static_cast<double>(parameter_count(config));
  const double tokens = tokens_seen(settings, config, work), epochs = tokens / work.tokens;
  const double batch = std::min(static_cast<double>(settings.batch_tokens), work.tokens), steps = tokens / batch;
  resolve(settings.optimizer, "optimizer", tunes ? OptimizerKind::adamw : OptimizerKind::muon);
  const bool muon = settings.uses_muon();
  const double scratch =
      muon ? 0.015 * std::pow(std::min(batch / 3072, 2.0), 0.25) : 0.004 * std::pow(128.0 / config.width, 0.75);
  resolve(
      settings.learning_rate, "learning-rate",
      settings.lora ? lora_rate(config.width) : two_digits(tunes ? scratch / (parameters > 3e7 ? 15 : 4) : scratch));
  resolve(settings.warmup, "warmup", two_digits(std::min(steps / (muon ? 50 : 20), 1000.0)));
  // Overfitting sets in after a few passes, and sooner with many parameters for each token.
  const double overfitting = std::log2(std::max(1.0, epochs * std::sqrt(parameters / work.tokens) / 4));
  resolve(settings.dropout, "dropout", tunes ? 0 : std::round(std::min(8 * overfitting, 30.0)) / 100);
  resolve(settings.weight_decay, "weight-decay", tunes ? 0.01 : 0.1);
  resolve(settings.label_smoothing, "label-smoothing", 0);
  resolve(settings.average, "average", 0);
  resolve(settings.keep, "keep", Keep::loss);
  resolve(settings.samples, "samples", 1);
  resolve_intervals(settings, resolve, work.validation_tokens / 3, batch, steps);
  return settings;
}

}  // namespace heed
