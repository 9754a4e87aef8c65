// The rules are anchored at one point, the tiny preset on Multi30k for 30 epochs, and scale away from it.
#include "train/tasks/translation/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include <heed/error.hpp>

#include "model/summary.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

namespace anchor {
constexpr double epoch_tokens = 400'000;
constexpr double epochs = 30;
constexpr double width = 128;
constexpr double parameters = 2'100'000;
constexpr double batch_tokens = 2048;
constexpr double adamw_rate = 0.004;
constexpr double muon_rate = 0.025;
constexpr double dropout = 0.16;
}  // namespace anchor

enum class Blocks { t5, original };

Choices demo_choices(bool fine_tunes) {
  Choices demo;
  demo.set("steps", 1500);
  demo.set("batch-tokens", 512);
  demo.set("dropout", 0.0);
  if (fine_tunes) return demo;
  demo.set("source-tokenizer", TokenizerKind::word);
  demo.set("target-tokenizer", TokenizerKind::word);
  demo.set("encoder-layers", 2);
  demo.set("decoder-layers", 2);
  demo.set("width", 64);
  demo.set("feed-forward", 128);
  demo.set("learning-rate", 0.005);
  return demo;
}

/// Empty if none of the three is given. Their names start with `prefix`.
std::optional<CorpusFiles> chosen_files(const Choices& given, Setting<std::string> source, Setting<std::string> target,
                                        Setting<std::vector<std::string>> data, std::string_view prefix) {
  if (given.has(data) && given.has_any({source, target}))
    throw UsageError(fmt::format("give either --{0}data, or --{0}source and --{0}target", prefix));
  if (given.has(source) != given.has(target))
    throw UsageError(fmt::format("--{0}source and --{0}target go together; for a table, use --{0}data", prefix));
  if (given.has(source)) return CorpusFiles{*given.get(source), *given.get(target), {}, ""};
  if (given.has(data)) return CorpusFiles{"", "", *given.get(data), given.get<std::string>("columns").value_or("")};
  return std::nullopt;
}

/// Whether most lines are one word in an alphabet. Sentences without spaces are longer, or have a far larger alphabet.
bool is_word_list(std::span<const std::string> lines) {
  const std::size_t count = std::min<std::size_t>(lines.size(), 2000);
  std::size_t words = 0;
  std::set<char32_t> alphabet;
  for (std::size_t i = 0; i < count; ++i) {
    std::string_view line = lines[i * lines.size() / count];
    if (split_words(line).size() > 1) continue;
    int letters = 0;
    for (; !line.empty(); ++letters) alphabet.insert(take_character(line).code);
    if (letters <= 20) ++words;
  }
  return 10 * words >= 8 * count && alphabet.size() <= 300;
}

std::set<char32_t> letters_of(std::string_view word) {
  std::set<char32_t> letters;
  while (!word.empty()) letters.insert(take_character(word).code);
  return letters;
}

/// Whether most `lines` are a few words, one of which is spelled much like the line's entry in `list`: a lemma with its
/// tags, say, beside the inflected form. A label may be spelled like a word of its line too, but there are few
/// different labels.
bool has_forms_of(std::span<const std::string> lines, std::span<const std::string> list) {
  const std::size_t count = std::min<std::size_t>(list.size(), 2000);
  std::size_t forms = 0;
  std::set<std::string_view> entries;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t pair = i * list.size() / count;
    entries.insert(list[pair]);
    const std::set<char32_t> letters = letters_of(list[pair]);
    const auto is_form = [&](std::string_view word) {
      const auto shared =
          std::ranges::count_if(letters_of(word), [&](char32_t each) { return letters.contains(each); });
      return 2 * shared > std::ssize(letters);
    };
    const auto words = split_words(lines[pair]);
    if (words.size() <= 8 && std::ranges::any_of(words, is_form)) ++forms;
  }
  return 10 * forms >= 7 * count && 5 * entries.size() >= count;
}

RunLength usual_length(bool fine_tunes, double epoch_tokens) {
  const double epochs = std::clamp(anchor::epochs * std::pow(anchor::epoch_tokens / epoch_tokens, 0.4), 2.0, 100.0);
  return {RunLength::Unit::epochs, std::round(fine_tunes ? std::max(1.0, epochs / 8) : epochs)};
}

/// The target tokens that the run will see, for the `settings` so far. A budget of steps needs the size of the batch.
double budget_tokens(const TranslationSettings& settings, double epoch_tokens, double weight, const ModelConfig& config,
                     const Pace& pace) {
  constexpr double sentence_tokens = 20;
  if (settings.length.epochs() > 0) return settings.length.amount * epoch_tokens;
  if (settings.length.minutes() > 0) {
    const double passes = settings.r_drop > 0 ? 2 : 1;
    return tokens_in_time(settings, pace, config.width,
                          passes * summarize(config).multiply_adds_a_token(sentence_tokens));
  }
  return settings.length.amount * std::min(weight * static_cast<double>(settings.batch_tokens), epoch_tokens);
}

/// More tokens buy both larger batches and more steps. Muon's dearer steps call for larger batches.
double batch_tokens(double tokens, bool muon) {
  const double wanted =
      (muon ? 1.6 : 1) * anchor::batch_tokens * std::pow(tokens / (anchor::epochs * anchor::epoch_tokens), 0.6);
  return std::clamp(std::exp2(std::round(std::log2(wanted))), 256.0, 8192.0);
}

/// A step of Muon takes as long as a few tokens for each unit of width, which a batch should outweigh.
double least_muon_batch(const ModelConfig& config) { return 8.0 * config.width; }

/// A rate that is given without an optimizer is taken to be meant for AdamW.
bool suits_muon(const Choices& given, const ModelConfig& config, double tokens, double weight) {
  constexpr double least_steps = 300;
  if (given.has_any({"init", "learning-rate"})) return false;
  if (const auto batch = given.get<int>("batch-tokens")) return weight * *batch >= least_muon_batch(config);
  return tokens >= least_steps * least_muon_batch(config);
}

double learning_rate(bool fine_tunes, bool muon, const ModelConfig& config, double batch) {
  const double narrow = anchor::width / config.width, large = batch / anchor::batch_tokens;
  const double share = fine_tunes ? 0.2 : config.norm == NormPlacement::post ? 0.5 : 1;
  if (muon)
    return two_digits(share * anchor::muon_rate * std::sqrt(std::min(narrow, 1.0)) *
                      std::pow(std::min(large, 2.0), 0.25));
  return two_digits(
      std::min(share * anchor::adamw_rate * std::pow(narrow, 0.75) * std::clamp(std::sqrt(large), 0.5, 1.25), 0.005));
}

/// Weight decay has a time scale of 1 / (rate × decay) steps. The more epochs a run has, the smaller a share of the
/// run that should be.
double muon_weight_decay(double rate, double steps, double epochs) {
  return two_digits(std::min(2.5 * std::sqrt(epochs) / (rate * steps), 0.2));
}

/// Overfitting grows with the passes over the data, and falls once there is much data for each parameter.
double dropout(double epochs, double tokens_per_parameter) {
  const double plenty = tokens_per_parameter / (anchor::epoch_tokens / anchor::parameters);
  const double share =
      (anchor::dropout + 0.06 * std::log(epochs / anchor::epochs)) / std::max(1.0, std::pow(plenty, 0.25));
  return std::clamp(share, 0.0, 0.24);
}

void resolve_shape(ModelConfig& config, Resolver& resolve, const ModelConfig& usual) {
  resolve(config.encoder_layers, "encoder-layers", usual.encoder_layers);
  resolve(config.layers, "decoder-layers", usual.layers);
  resolve(config.width, "width", usual.width);
  resolve(config.feed_forward, "feed-forward", usual.feed_forward);
  resolve(config.heads, "heads", usual.heads);
}

double hundredths(double share) { return std::round(share * 100) / 100; }

}  // namespace

Choices translation_choices(Choices given) {
  if (given.has("task") || given.get<Keep>("keep") == Keep::score)
    throw UsageError("--task and --keep score are for an encoder; name one with --init");
  given.refuse_all_but(setting_rows::translation, "is for a language model, which needs --text");
  if (given.is_on("demo")) given.inherit(demo_choices(given.has("init")));
  return given;
}

PairSettings resolve_pairs(Resolver& resolve) {
  const Choices& given = resolve.given;
  const std::optional<CorpusFiles> training = chosen_files(given, "source", "target", "data", "");
  PairSettings pairs{.demo = given.is_on("demo"),
                     .training = training.value_or(CorpusFiles()),
                     .validation = chosen_files(given, "valid-source", "valid-target", "valid-data", "valid-"),
                     .encoding = given.get<std::string>("encoding").value_or(""),
                     .holdout = given.get<std::size_t>("holdout"),
                     .cache = given.get<std::string>("cache"),
                     .out = given.get<std::string>("out").value_or("."),
                     .fine_tunes = given.has("init"),
                     .allows_shift = given.is_on("allow-shifted")};
  resolve(pairs.max_length, "max-length", 256);
  if (pairs.demo && (training || pairs.validation))
    throw UsageError("--demo makes its own data; leave out either it or the files");
  if (!pairs.demo && !training) {
    throw UsageError(
        given.is_on("resume")
            ? "there is no checkpoint in --out to resume; to start afresh, name the data as well"
            : "there is nothing to train on; give --source and --target, or --data, or --text, or try --demo");
  }
  if (given.has("columns") && !given.has_any({"data", "valid-data"}))
    throw UsageError("--columns picks from a table; give one with --data");
  return pairs;
}

ModelConfig resolve_translator(Resolver& resolve) {
  const Choices& given = resolve.given;
  ModelConfig config;
  config.source_vocabulary = config.vocabulary = 1;
  resolve_shape(config, resolve, preset("tiny"));
  config.head_dim = given.get<int>("head-dim").value_or(0);
  bool separate_embeddings = false, untied_output = false;
  resolve(separate_embeddings, "separate-embeddings", false);
  resolve(untied_output, "untied-output", false);
  config.share_embeddings = !separate_embeddings;
  config.tie_output = !untied_output;

  // T5's format has one table for both sides, and the model should stay exportable.
  const bool two_tables = separate_embeddings || given.is_on("separate-vocab") ||
                          (given.get<TokenizerKind>("source-tokenizer") == TokenizerKind::unigram) !=
                              (given.get<TokenizerKind>("target-tokenizer") == TokenizerKind::unigram);
  Blocks blocks{};
  resolve(blocks, "blocks", given.has_any({"norm", "activation"}) || two_tables ? Blocks::original : Blocks::t5);
  resolve(config.norm, "norm", NormPlacement::pre);
  resolve(config.activation, "activation", blocks == Blocks::t5 ? nn::Activation::swish : nn::Activation::relu);
  if (blocks == Blocks::t5) {
    if (config.norm != NormPlacement::pre) throw UsageError("--norm post needs --blocks original");
    config.positions = Positions::relative;
    config.norm_kind = nn::NormKind::rms;
    config.gated = true;
    config.linear_bias = false;
    config.start_token = SpecialTokens().end;
  }
  validate(config);
  return config;
}

void grow_with_budget(Resolver& resolve, ModelConfig& config, const Workload& workload) {
  const Choices& given = resolve.given;
  if (!given.has("minutes") ||
      given.has_any({"encoder-layers", "decoder-layers", "width", "feed-forward", "heads", "head-dim"}))
    return;
  TranslationSettings settings;
  settings.length = *chosen_length(given);
  const auto epoch_tokens = static_cast<double>(workload.epoch_tokens);
  for (const char* name : {"small", "base"}) {
    const ModelConfig shape = preset(name);
    ModelConfig larger = config;
    Resolver trial{Choices()};
    resolve_shape(larger, trial, shape);
    const auto parameters = static_cast<double>(parameter_count(larger));
    if (parameters > 2 * epoch_tokens ||
        budget_tokens(settings, epoch_tokens, 1, larger, workload.pace) < 20 * parameters)
      return;
    resolve_shape(config, resolve, shape);
  }
}

std::size_t most_sampled_pairs(const Choices& given) {
  return given.get<std::size_t>("vocab-sample").value_or(200'000);
}

VocabularySettings resolve_vocabulary(Resolver& resolve, std::span<const std::string> sources,
                                      std::span<const std::string> targets, std::size_t pairs) {
  const Choices& given = resolve.given;
  VocabularySettings vocabulary{.size = given.get<int>("vocab-size").value_or(0),
                                .sample = most_sampled_pairs(given),
                                .from_validation = given.is_on("vocab-from-valid")};
  resolve(vocabulary.min_frequency, "min-frequency", 2);
  // In a list each word occurs once, so its subwords are too rare to learn, and they hide its spelling.
  const auto kind = [&](auto lines, auto other) {
    const bool paired = lines.size() == other.size();
    const bool spelled = is_word_list(lines) || (paired && is_word_list(other) && has_forms_of(lines, other));
    return vocabulary.size == 0 && spelled ? TokenizerKind::character : TokenizerKind::bpe;
  };
  resolve(vocabulary.source, "source-tokenizer", kind(sources, targets));
  resolve(vocabulary.target, "target-tokenizer", kind(targets, sources));
  vocabulary.separate = given.is_on("separate-vocab") || vocabulary.source != vocabulary.target;
  // Learning subwords takes time in proportion to the different words times the subwords: minutes, for 200,000 pairs.
  const auto has_subwords = [](TokenizerKind each) {
    return each == TokenizerKind::bpe || each == TokenizerKind::unigram;
  };
  if (pairs > 100'000 && (has_subwords(vocabulary.source) || has_subwords(vocabulary.target)))
    resolve(vocabulary.sample, "vocab-sample", 50'000);
  return vocabulary;
}

TranslationSettings resolve_recipe(Resolver& resolve, const ModelConfig& config, const Workload& workload) {
  const Choices& given = resolve.given;
  const bool tunes = given.has("init");
  // The rules count target tokens, and assume that a source is about as long. Where targets are much shorter, as labels
  // are, each of their tokens is weighted so that the rules count the sources' tokens instead.
  const double ratio = static_cast<double>(workload.source_tokens) / static_cast<double>(workload.epoch_tokens);
  const double weight = ratio >= 3 ? ratio : 1;
  const double epoch_tokens = weight * static_cast<double>(workload.epoch_tokens);
  const auto parameters = static_cast<double>(parameter_count(config));

  TranslationSettings settings;
  resolve_basics(settings, resolve);
  const RunLength usual = usual_length(tunes, epoch_tokens);
  settings.length = chosen_length(given).value_or(usual);
  settings.r_drop = given.get<double>("r-drop").value_or(0);
  const auto budget = [&] { return budget_tokens(settings, epoch_tokens, weight, config, workload.pace); };
  const auto resolve_batch = [&](double tokens) {
    resolve(settings.optimizer, "optimizer",
            suits_muon(given, config, tokens, weight) ? OptimizerKind::muon : OptimizerKind::adamw);
    const bool muon = settings.uses_muon();
    const double wanted = std::max(batch_tokens(tokens, muon), muon ? least_muon_batch(config) : 0);
    resolve(settings.batch_tokens, "batch-tokens", std::max(32.0, std::round(wanted / weight)));
  };
  // Steps say nothing about epochs until the batch is known, so such a run gets the batch of a run of usual length.
  const bool counts_steps = settings.length.steps() > 0;
  if (counts_steps) resolve_batch(usual.amount * epoch_tokens);

  // After this many epochs, more of them teach less than R-Drop's second pass over each pair does in the same time.
  const bool many_epochs = !tunes && budget() > 60 * epoch_tokens;
  resolve(settings.r_drop, "r-drop", many_epochs && given.get<double>("dropout") != 0.0 ? 2 : 0);
  if (!chosen_length(given)) {
    if (many_epochs && settings.r_drop > 0) settings.length.amount = std::floor(usual.amount / 2);
    resolve.record("epochs", settings.length.epochs());
  }
  // Nothing but the source's own tokens tells the model which way a pair goes. Close languages share about 0.6.
  const bool sides_differ = workload.reversible && workload.shared_tokens < 0.8;
  resolve(settings.bidirectional, "bidirectional", many_epochs && sides_differ && weight == 1 ? 0.3 : 0);

  const double tokens = budget();
  if (!counts_steps) resolve_batch(tokens);
  const bool muon = settings.uses_muon();
  const double batch = std::min(weight * static_cast<double>(settings.batch_tokens), epoch_tokens);
  const double steps = tokens / batch, epochs = tokens / epoch_tokens;
  resolve(settings.learning_rate, "learning-rate",
          settings.lora ? lora_rate(config.width) : learning_rate(tunes, muon, config, batch));
  resolve(settings.warmup, "warmup", two_digits(std::min(steps / (muon ? 25 : 10), 2000.0)));
  const double needed = (settings.r_drop > 0 ? 0.75 : 1) * dropout(epochs, epoch_tokens / parameters);
  resolve(settings.dropout, "dropout", tunes ? 0.1 : hundredths(needed));
  resolve(settings.token_dropout, "token-dropout", tunes ? 0 : hundredths(0.6 * settings.dropout));
  resolve(settings.label_smoothing, "label-smoothing", 0.1);
  resolve(settings.weight_decay, "weight-decay",
          muon && !tunes ? muon_weight_decay(settings.learning_rate, steps, epochs) : 0.01);
  // A rate that falls to zero smooths the weights by itself, so a large model is spared the memory of a copy.
  const bool falls_to_zero = settings.schedule == optim::Decay::linear || settings.schedule == optim::Decay::cosine;
  resolve(settings.average, "average", parameters > 32e6 && falls_to_zero ? 0 : two_digits(steps / 20));

  const bool few_words = workload.words_per_target < 3;
  resolve(settings.keep, "keep", weight > 1 && few_words ? Keep::exact : Keep::bleu);
  resolve(settings.bleu_tokenizer, "bleu-tokenize", few_words ? BleuTokenizer::character : BleuTokenizer::v13a);
  resolve(settings.samples, "samples", 2);
  resolve_intervals(settings, resolve, weight * static_cast<double>(workload.validation_tokens), batch, steps);
  return settings;
}

}  // namespace heed
