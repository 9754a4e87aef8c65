#include "train/tasks/translation/task.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>

#include <heed/backend/hash.hpp>

#include "analysis/head_profiles.hpp"
#include "device/runtime.hpp"
#include "inference/make_translator.hpp"
#include "inference/passes.hpp"
#include "metrics/metrics.hpp"
#include "model/summary.hpp"
#include "support/printable.hpp"
#include "tokenize/tokenizer.hpp"
#include "train/report.hpp"
#include "train/tasks/translation/corpus/batches.hpp"
#include "train/tasks/translation/corpus/tokenize.hpp"
#include "train/tasks/translation/preparation.hpp"

namespace heed {
namespace {

std::string describe_skipped(const Skipped& blank, const Skipped& too_long, std::int64_t max_length,
                             const Skipped& trained = {}) {
  std::string reasons;
  const auto add = [&](const Skipped& skipped, const std::string& reason) {
    if (skipped.count == 0) return;
    reasons += fmt::format("{} {} {} (first at line {})", reasons.empty() ? ":" : ",", skipped.count, reason,
                           skipped.first_line);
  };
  add(blank, "with an empty side");
  add(too_long, fmt::format("longer than {} tokens", max_length));
  add(trained, "that training has too");
  return fmt::format("{} skipped{}", blank.count + too_long.count + trained.count, reasons);
}

std::string describe_tokenizer(const PipelineTokenizer& tokenizer) {
  return fmt::format("{} {} tokens", tokenizer.size(), tokenizer_name(tokenizer.kind()));
}

void write_lines(const std::filesystem::path& file, const std::vector<std::string>& lines, Readers readers) {
  std::string text;
  for (std::string line : lines) {
    std::replace(line.begin(), line.end(), '\n', ' ');
    text += line + '\n';
  }
  write_file(file, text, readers);
}

std::string shown(const std::string& line) { return truncate_to_width(printable(line), 200); }

class TranslationTask final : public Task {
 public:
  explicit TranslationTask(const RunContext& run)
      : data_(prepare_translation(run)),
        settings_(data_.settings),
        pool_(pool_of(run.runtime)),
        load_{.device = run.runtime.device()},
        batches_(data_.corpus, settings_.batch_tokens, settings_.seed, settings_.length.epochs()) {}

  const LoopSettings& settings() const override { return settings_; }
  const Choices& choices() const override { return data_.choices; }

  void complete(LearnerSettings& learner) const override {
    learner.token_dropout = static_cast<float>(settings_.token_dropout);
    learner.r_drop = static_cast<float>(settings_.r_drop);
  }

  std::string describe_regularizers() const override {
    std::string text;
    if (settings_.token_dropout > 0) text += fmt::format(", of tokens {}", settings_.token_dropout);
    if (settings_.r_drop > 0) text += fmt::format(", R-Drop {}", settings_.r_drop);
    if (settings_.bidirectional > 0) text += fmt::format("; both ways for {:g}%", 100 * settings_.bidirectional);
    return text;
  }

  const StoredModel& model() const override { return data_.model; }
  const Digests& digests() const override { return data_.text.digests; }

  std::vector<std::string> summary() const override {
    std::vector<std::string> lines{fmt::format(
        "training    {} {}pairs kept ({} target tokens), {}", data_.corpus.size(), data_.files.demo ? "synthetic " : "",
        epoch_tokens(), describe_skipped(data_.text.blank_training, data_.long_training, data_.files.max_length))};
    lines.push_back(fmt::format("first pair  {}\n            > {}", shown(data_.prefix + data_.text.first.source),
                                shown(data_.text.first.target)));
    if (!data_.corpus_origin.empty()) lines.push_back("tokens      " + printable(data_.corpus_origin));
    lines.push_back("validation  " + describe_validation());
    const PipelineTokenizer &source = *data_.model.source_tokenizer, &target = *data_.model.target_tokenizer;
    lines.push_back(&source == &target ? fmt::format("vocabulary  {} for both sides", describe_tokenizer(source))
                                       : fmt::format("vocabulary  {} for the source, {} for the target",
                                                     describe_tokenizer(source), describe_tokenizer(target)));
    const ModelConfig& config = data_.model.config;
    lines.push_back(fmt::format("model       {} parameters: {} + {} layers, width {}, feed-forward {}, {} heads, {}",
                                parameter_count(config), config.encoder_layers, config.layers, config.width,
                                config.feed_forward, config.heads,
                                config.positions == Positions::relative ? "t5 blocks"
                                : config.norm == NormPlacement::pre     ? "original pre-norm blocks"
                                                                        : "original post-norm blocks"));
    return lines;
  }

  void write_inputs(const std::filesystem::path& folder) const override {
    if (data_.files.validation || !has_validation()) return;
    const CorpusFiles& files = data_.files.training;
    const Readers readers = data_.files.demo
                                ? Readers::usual
                                : readers_of(files.data.empty() ? std::vector{files.source, files.target} : files.data);
    write_lines(folder / "valid.source.txt", data_.text.validation.sources, readers);
    write_lines(folder / "valid.target.txt", data_.text.validation.targets, readers);
  }

  Examples examples(std::int64_t step, double spent) override {
    std::vector<TokenPair> pairs = batches_.update(step);
    if (spent < settings_.bidirectional) {
      const std::uint64_t seed = detail::random_bits(settings_.seed, -step);
      for (TokenPair& pair : pairs) {
        if (detail::random_fraction(seed, pair.id) < 0.5) std::swap(pair.source, pair.target);
      }
    }
    return examples_of(pairs);
  }
  std::int64_t epoch_tokens() const override { return data_.corpus.target_tokens(); }
  std::int64_t steps_for(std::int64_t epochs) const override { return batches_.steps_for(epochs); }
  double epochs_after(std::int64_t steps) const override { return batches_.epochs_after(steps); }

  bool is_sound(const StoredModel& model) const override {
    const std::array pairs{data_.corpus[0], data_.corpus[data_.corpus.size() - 1]};
    const auto scores = inference::score(ConditionedModel(make_translator(model, pool_, load_), {}),
                                         std::array{inference::pair_input(pairs[0].source, pairs[0].target),
                                                    inference::pair_input(pairs[1].source, pairs[1].target)});
    const auto perplexity = [&](std::size_t i) {
      return std::exp(-std::accumulate(scores[i].begin(), scores[i].end(), 0.0) /
                      static_cast<double>(pairs[i].target.size()));
    };
    // An RMS norm whose input overflows gives zeros, and so every token the same probability.
    const auto is_uniform = [&](std::size_t i) { return std::abs(perplexity(i) / model.config.vocabulary - 1) < 1e-6; };
    return std::isfinite(perplexity(0)) && !(is_uniform(0) && is_uniform(1));
  }

  bool has_validation() const override { return data_.text.validation.size() > 0; }
  Validation validate(const StoredModel& model) const override { return evaluate(model, data_.text.validation); }
  bool is_better(const Scores& scores, const Scores& than) const override {
    return is_better_translator(scores, than, settings_.keep);
  }
  MetricName main_metric() const override {
    return settings_.keep == Keep::exact ? MetricName{"exact_match", "exact match"} : MetricName{"bleu", "BLEU"};
  }

  std::string describe(const Scores& scores) const override {
    return fmt::format("loss {:.4f}, BLEU {:.2f}, exact {:.1f}%", scores.loss, scores.metric("bleu"),
                       scores.metric("exact_match"));
  }

  /// For the demo: how the model does on sentences that it has neither seen nor been chosen by.
  std::string conclude(const std::filesystem::path& folder) const override {
    const ParallelText& unseen = data_.text.unseen;
    if (unseen.size() == 0) return "";
    return fmt::format("{:.1f}% of {} unseen sentences are translated exactly.",
                       evaluate(open_model(folder.string()), unseen).scores.metric("exact_match"), unseen.size());
  }

 private:
  std::string describe_validation() const {
    const std::string skipped = describe_skipped(data_.text.blank_validation, data_.long_validation,
                                                 data_.files.max_length, data_.text.trained_validation);
    if (!has_validation()) return "none, so the last model is kept" + (data_.files.validation ? "; " + skipped : "");
    const std::string origin = data_.files.validation ? "kept, " + skipped : "held out";
    return fmt::format("{} pairs {}; every {}, by greedy search and {} BLEU", data_.text.validation.size(), origin,
                       counted(settings_.valid_every, "step"), bleu_tokenizer_name(settings_.bleu_tokenizer));
  }

  /// Goes through the same Translator as `heed eval --beam 1`, so a saved model gives the same figures there.
  Validation evaluate(const StoredModel& model, const ParallelText& text) const {
    const Translator translator = make_translator(model, pool_, load_);
    Validation result;
    double tokens = 0;
    for (const PairScore& score : translator.score(text.sources, text.targets)) {
      result.scores.loss -= score.log_probability;
      tokens += score.tokens;
    }
    result.scores.loss /= tokens;
    // Keeps the cached keys and values of a large model below the memory that an update needs.
    const int cached_per_token = model.config.layers * model.config.heads * model.config.head_size();
    const SearchOptions greedy{.beam = 1, .batch_size = std::clamp(48 * 1024 / cached_per_token, 8, 64)};
    std::vector<std::string> translations;
    for (const Translation& translation : translator.translate(text.sources, greedy))
      translations.push_back(translation.text());
    result.scores.metrics = {{"bleu", bleu(translations, text.targets, settings_.bleu_tokenizer).score},
                             {"exact_match", exact_match(translations, text.targets)}};
    result.scores.metrics.merge(inspect::best_head_scores(ConditionedModel(translator, {}), text.targets));
    const std::size_t samples = std::min<std::size_t>(settings_.samples, text.size());
    for (std::size_t i = 0; i < samples; ++i) {
      const std::size_t at = i * text.size() / samples;
      result.samples.push_back(fmt::format("    {}\n    > {}", shown(text.sources[at]), shown(translations[at])));
    }
    return result;
  }

  TranslationData data_;
  const TranslationSettings& settings_;
  ThreadPool& pool_;
  LoadOptions load_;  ///< for validation, which runs on the device that trains
  Batches batches_;
};

}  // namespace

bool is_better_translator(const Scores& scores, const Scores& than, Keep measure) {
  constexpr double least_telling_bleu = 3;
  const char* key = measure == Keep::exact ? "exact_match" : "bleu";
  const double own = scores.metric(key), other = than.metric(key);
  const bool tells = measure == Keep::exact || (measure != Keep::loss && std::max(own, other) >= least_telling_bleu);
  return tells && own != other ? own > other : scores.loss < than.loss;
}

std::unique_ptr<Task> make_translation_task(const RunContext& run) { return std::make_unique<TranslationTask>(run); }

}  // namespace heed
