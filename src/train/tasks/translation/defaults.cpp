// The rules are anchored at one point, the tiny preset on Multi30k for 30 epochs, and scale away from it.
#include "train/tasks/translation/defaults.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/summary.hpp"
#include "support/utf8.hpp"
#include "train/tasks/recipe.hpp"
#include "support/words.hpp"
#include "train/settings/model_settings.hpp"

namespace heed {
namespace {

namespace anchor {
constexpr double epoch_tokens = 400'000;
constexpr double epochs = 30;
constexpr double width = 128;
constexpr double parameters = 2'100'000;
constexpr double tokens_per_thread_second = 10'000;  // in bfloat16
constexpr double batch_tokens = 2048;
constexpr double adamw_rate = 0.004;
constexpr double muon_rate = 0.025;
constexpr double dropout = 0.16;
}  // namespace anchor

void suggest_demo(TrainSettings& settings) {
  if (!has_budget(settings)) settings.steps = 1500;
  suggest(settings.batch_tokens, 512);
  suggest(settings.dropout, 0);
  if (settings.init) return;
  suggest(settings.source_tokenizer, "word");
  suggest(settings.target_tokenizer, "word");
  suggest(settings.encoder_layers, 2);
  suggest(settings.decoder_layers, 2);
  suggest(settings.width, 64);
  suggest(settings.feed_forward, 128);
  suggest(settings.learning_rate, 0.005);
}

/// Whether most lines are one word in an alphabet. Sentences without spaces are longer, or have far more signs.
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
/// tags, say, beside the inflected form. Labels may echo their lines too, but they are few.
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

double usual_epochs(const TrainSettings& settings, double epoch_tokens) {
  const double epochs = std::clamp(anchor::epochs * std::pow(anchor::epoch_tokens / epoch_tokens, 0.4), 2.0, 100.0);
  return std::round(settings.init ? std::max(1.0, epochs / 8) : epochs);
}

/// The target tokens that the run will see. For a time budget it is a guess, which the decay does not rely on.
double budget_tokens(const TrainSettings& settings, double epoch_tokens, double weight, double parameters,
                     int threads) {
  if (settings.epochs) return static_cast<double>(*settings.epochs) * epoch_tokens;
  if (settings.minutes) {
    const double speed = anchor::tokens_per_thread_second * relative_speed(settings) *
                         std::min(10.0, anchor::parameters / parameters) / (settings.r_drop > 0 ? 2 : 1);
    return *settings.minutes * 60 * speed * std::pow(threads, 0.9);
  }
  if (!settings.batch_tokens) return usual_epochs(settings, epoch_tokens) * epoch_tokens;
  return static_cast<double>(*settings.steps) *
         std::min(weight * static_cast<double>(*settings.batch_tokens), epoch_tokens);
}

/// More tokens buy both larger batches and more steps. Muon's dearer steps call for larger batches.
double batch_tokens(double tokens, bool muon) {
  const double wanted =
      (muon ? 1.6 : 1) * anchor::batch_tokens * std::pow(tokens / (anchor::epochs * anchor::epoch_tokens), 0.6);
  return std::clamp(std::exp2(std::round(std::log2(wanted))), 256.0, 8192.0);
}

/// A step of Muon takes as long as a few tokens for each unit of width, which a batch should outweigh.
double least_muon_batch(const ModelConfig& config) { return 8.0 * config.width; }

/// A rate that is given without an optimizer is AdamW's.
bool suits_muon(const TrainSettings& settings, const ModelConfig& config, double tokens, double weight) {
  constexpr double least_steps = 300;
  if (settings.init || settings.learning_rate) return false;
  if (settings.batch_tokens) return weight * static_cast<double>(*settings.batch_tokens) >= least_muon_batch(config);
  return tokens >= least_steps * least_muon_batch(config);
}

double learning_rate(const TrainSettings& settings, const ModelConfig& config, double batch) {
  const double narrow = anchor::width / config.width, large = batch / anchor::batch_tokens;
  const double share = settings.init ? 0.2 : config.norm == NormPlacement::post ? 0.5 : 1;
  if (settings.optimizer == "muon")
    return two_digits(share * anchor::muon_rate * std::sqrt(std::min(narrow, 1.0)) *
                      std::pow(std::min(large, 2.0), 0.25));
  return two_digits(
      std::min(share * anchor::adamw_rate * std::pow(narrow, 0.75) * std::clamp(std::sqrt(large), 0.5, 1.25), 0.005));
}

/// Weights forget their past in 1 / (rate × decay) steps. The more epochs a run has, the more often they should.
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

double hundredths(double share) { return std::round(share * 100) / 100; }

}  // namespace

void suggest_setup(TrainSettings& settings) {
  if (settings.demo.value_or(false)) suggest_demo(settings);
  suggest(settings.max_length, 256);
  suggest(settings.seed, 1);
  if (settings.init) return;
  suggest(settings.min_frequency, 2);
  suggest_sizes(settings, preset("tiny"));
  // T5's format has one table for both sides, and the model should stay exportable.
  const bool two_tables = settings.separate_embeddings == true || settings.separate_vocab == true ||
                          (settings.source_tokenizer == "unigram") != (settings.target_tokenizer == "unigram");
  suggest(settings.blocks, settings.norm || settings.activation || two_tables ? "original" : "t5");
  suggest(settings.norm, "pre");
  suggest(settings.activation, settings.blocks == "t5" ? "swish" : "relu");
  suggest(settings.separate_embeddings, false);
  suggest(settings.untied_output, false);
}

void suggest_tokenizers(TrainSettings& settings, std::span<const std::string> sources,
                        std::span<const std::string> targets) {
  // In a list each word occurs once, so its subwords are too rare to learn, and they hide its spelling.
  const auto kind = [&](auto lines, auto other) {
    const bool paired = lines.size() == other.size();
    const bool spelled = is_word_list(lines) || (paired && is_word_list(other) && has_forms_of(lines, other));
    return !settings.vocab_size && spelled ? "char" : "bpe";
  };
  suggest(settings.source_tokenizer, kind(sources, targets));
  suggest(settings.target_tokenizer, kind(targets, sources));
}

void suggest_vocabulary_sample(TrainSettings& settings, std::size_t pairs) {
  // Learning subwords takes time in proportion to the different words times the subwords: minutes, for 200,000 pairs.
  const auto has_subwords = [](const TrainSettings::Text& kind) { return kind == "bpe" || kind == "unigram"; };
  if (pairs > 100'000 && (has_subwords(settings.source_tokenizer) || has_subwords(settings.target_tokenizer))) {
    suggest(settings.vocab_sample, 50'000);
  }
}

std::int64_t default_holdout(std::size_t pairs) { return std::min<std::int64_t>(pairs / 20, 1000); }

void suggest_recipe(TrainSettings& settings, const ModelConfig& config, const Workload& workload) {
  // The rules count target tokens and take a source for about as long. A label stands for the work of its source.
  const double ratio = static_cast<double>(workload.source_tokens) / static_cast<double>(workload.epoch_tokens);
  const double weight = ratio >= 3 ? ratio : 1;
  const double epoch_tokens = weight * static_cast<double>(workload.epoch_tokens);
  const auto parameters = static_cast<double>(parameter_count(config));
  const bool given_budget = has_budget(settings);
  if (!given_budget) settings.epochs = static_cast<std::int64_t>(usual_epochs(settings, epoch_tokens));
  const auto budget = [&] { return budget_tokens(settings, epoch_tokens, weight, parameters, workload.threads); };
  const auto suggest_batch = [&] {
    suggest(settings.optimizer, suits_muon(settings, config, budget(), weight) ? "muon" : "adamw");
    const bool muon = settings.optimizer == "muon";
    const double wanted = std::max(batch_tokens(budget(), muon), muon ? least_muon_batch(config) : 0);
    suggest(settings.batch_tokens, std::max(32.0, std::round(wanted / weight)));
  };
  if (settings.steps) suggest_batch();  // without which steps say nothing about epochs

  // After this many epochs, more of them teach less than a second pass over each pair does in the same time.
  const bool many_epochs = !settings.init && budget() > 60 * epoch_tokens;
  suggest(settings.r_drop, many_epochs && settings.dropout != 0 ? 2 : 0);
  if (many_epochs && settings.r_drop > 0 && !given_budget) *settings.epochs /= 2;
  // Nothing but the source's own tokens tells the model which way a pair goes. Close languages share about 0.6.
  const bool sides_differ = workload.reversible && workload.shared_tokens < 0.8;
  suggest(settings.bidirectional, many_epochs && sides_differ && weight == 1 ? 0.3 : 0);

  suggest_batch();
  const bool muon = settings.optimizer == "muon";
  const double tokens = budget();
  const double batch = std::min(weight * static_cast<double>(*settings.batch_tokens), epoch_tokens);
  const double steps = tokens / batch, epochs = tokens / epoch_tokens;

  suggest(settings.schedule, "linear");
  suggest(settings.learning_rate, learning_rate(settings, config, batch));
  suggest(settings.warmup, two_digits(std::min(steps / (muon ? 25 : 10), 2000.0)));
  const double needed = (settings.r_drop > 0 ? 0.75 : 1) * dropout(epochs, epoch_tokens / parameters);
  suggest(settings.dropout, settings.init ? 0.1 : hundredths(needed));
  suggest(settings.token_dropout, settings.init ? 0 : hundredths(0.6 * *settings.dropout));
  suggest(settings.label_smoothing, 0.1);
  suggest(settings.weight_decay,
          muon && !settings.init ? muon_weight_decay(*settings.learning_rate, steps, epochs) : 0.01);
  suggest(settings.clip_norm, 1);
  suggest(settings.beta1, 0.9);
  suggest(settings.beta2, 0.98);
  // A rate that falls to zero smooths the weights by itself, so a large model is spared the memory of a copy.
  if (parameters > 32e6 && (settings.schedule == "linear" || settings.schedule == "cosine"))
    suggest(settings.average, 0);
  suggest(settings.average, two_digits(steps / 20));

  suggest(settings.keep, weight > 1 && workload.words_per_target < 3 ? "exact" : "bleu");
  suggest(settings.bleu_tokenize, workload.words_per_target < 3 ? "char" : "13a");
  suggest(settings.patience, 0);
  suggest(settings.samples, 2);
  suggest_intervals(settings, weight * static_cast<double>(workload.validation_tokens), batch, steps);
}

}  // namespace heed
