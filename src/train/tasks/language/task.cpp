#include "train/tasks/language/task.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "inference/make_translator.hpp"
#include "device/cpu/runtime.hpp"
#include "model/summary.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "train/tasks/language/defaults.hpp"
#include "train/tasks/language/text_corpus.hpp"
#include "train/tasks/language/windows.hpp"
#include "support/words.hpp"
#include "train/report.hpp"
#include "train/settings/model_settings.hpp"

namespace heed {
namespace {

const PipelineTokenizer& pipeline_of(const StoredModel& model) {
  return dynamic_cast<const PipelineTokenizer&>(*model.target_tokenizer);
}

/// With `--init`, or to go on from a checkpoint.
StoredModel earlier_decoder(const RunContext& run) {
  const std::string name = run.folder.has_model() ? run.folder.path().string() : *run.settings.init;
  StoredModel model = open_model(name);
  if (model.config.family != Family::decoder)
    throw UsageError(fmt::format("--text trains a language model, and {} is none{}", name,
                                 model.config.family == Family::encoder ? "; heed trains no encoders"
                                                                        : "; fine-tune it with --source and --target"));
  if (pipeline_of(model).special().end < 0)
    throw Error(name + ": the tokenizer has no end token to put between documents");
  if (run.settings.init) check_shape_kept(run.settings, model);
  if (run.settings.context > model.config.max_positions)
    throw UsageError(fmt::format("--context can be at most {} for {}", model.config.max_positions, name));
  return model;
}

class LanguageTask final : public Task {
 public:
  explicit LanguageTask(const RunContext& run) : settings_(run.settings), pool_(pool_of(run.runtime)) {
    TrainSettings& settings = run.settings;
    check_for_text(settings);
    suggest(settings.seed, 1);
    if (settings.init || run.folder.has_model()) model_ = earlier_decoder(run);

    TextCorpus text(settings, run.warn);
    run.check_data(digests_ = text.digests);
    if (!model_.target_tokenizer) model_.source_tokenizer = model_.target_tokenizer = learn_tokenizer(text, settings);
    const PipelineTokenizer& tokenizer = pipeline_of(model_);
    Tokens every_character;
    with_context("the text does not suit " + settings.init.value_or("the model"),
                 [&] { tokenizer.append_ids(text.alphabet(), every_character); });
    auto tokens = text.tokenize(tokenizer, pool_);
    validation_ = std::move(text.validation);
    bytes_ = text.bytes() - text.documents(), documents_ = text.documents();
    beginning_ = beginning_of(validation_.empty() ? text.sample(1).at(1) : validation_.front());

    TextWorkload work{static_cast<double>(tokens->size()) / sizeof(Token), 0, run.workers, tokenizer.size()};
    for (const std::string& document : validation_)
      work.validation_tokens += static_cast<double>(document.size()) * work.tokens / static_cast<double>(bytes_);
    if (model_.weights.empty()) model_.config = suggest_decoder(settings, work);
    suggest_text_recipe(settings, model_.config, work);
    if (work.tokens <= static_cast<double>(*settings.context))
      throw Error(fmt::format("the training text has {:.0f} tokens, too few for one window of {}; give more text{}",
                              work.tokens, *settings.context, work.tokens > 8 ? ", or a smaller --context" : ""));
    if (work.validation_tokens < 4) validation_.clear();
    windows_.emplace(std::move(tokens), tokenizer.special().end, *settings.context, *settings.seed);
    ModelConfig in_training = model_.config;
    in_training.max_positions = static_cast<int>(*settings.context);
    run.check_memory(in_training, windows_->in_epoch() / 7);  // a window takes a seventh of a pair's bookkeeping
  }

  const StoredModel& model() const override { return model_; }
  const Digests& digests() const override { return digests_; }

  std::vector<std::string> summary() const override {
    const ModelConfig& config = model_.config;
    std::size_t held = 0;
    for (const std::string& document : validation_) held += document.size();
    return {fmt::format("training    {} bytes in {} ({} tokens)", bytes_,
                        counted(static_cast<std::int64_t>(documents_), "document"), windows_->tokens()),
            held == 0 ? "validation  none, so the last model is kept"
                      : fmt::format("validation  {} bytes{}; every {}", held,
                                    settings_.valid_text ? "" : " held out from the end",
                                    counted(*settings_.valid_every, "step")),
            fmt::format("vocabulary  {} {} tokens", pipeline_of(model_).size(), pipeline_of(model_).model_name()),
            fmt::format("model       {} parameters: {}, width {}, feed-forward {}, {}, context {}",
                        parameter_count(config), counted(config.layers, "layer"), config.width, config.feed_forward,
                        counted(config.heads, "head"), *settings_.context)};
  }

  void write_inputs(const std::filesystem::path& folder) const override {
    if (settings_.valid_text || validation_.empty()) return;
    if (validation_.size() == 1) return write_file(folder / "valid.txt", validation_.front());
    std::string lines;
    for (const std::string& document : validation_) lines += compact_json(Json{{"text", document}}) + '\n';
    write_file(folder / "valid.jsonl", lines);
  }

  Examples examples(std::int64_t step, double) override { return windows_->take((step - 1) * rows(), rows()); }
  std::int64_t epoch_tokens() const override { return windows_->in_epoch() * *settings_.context; }
  std::int64_t steps_for(std::int64_t epochs) const override {
    return (epochs * windows_->in_epoch() + rows() - 1) / rows();
  }
  double epochs_after(std::int64_t steps) const override {
    return static_cast<double>(steps * rows()) / static_cast<double>(windows_->in_epoch());
  }

  bool is_sound(const StoredModel& model) const override {
    return std::isfinite(LanguageModel(make_text_model(model, pool_)).score(beginning_ + beginning_).log_probability);
  }

  bool has_validation() const override { return !validation_.empty(); }

  /// It goes through the same LanguageModel as `heed eval --text`, so a saved model gives the same figures there.
  Validation validate(const StoredModel& model) const override {
    const LanguageModel loaded(make_text_model(model, pool_));
    const Perplexity figures = loaded.perplexity(validation_, {.context = static_cast<int>(*settings_.context)});
    Validation result{{.loss = figures.loss, .metrics = {{"bits_per_byte", figures.bits_per_byte}}}, {}};
    if (*settings_.samples == 0 || !std::isfinite(figures.loss)) return result;
    const int length =
        std::clamp(static_cast<int>(120 * windows_->tokens() / static_cast<std::int64_t>(bytes_)), 8, 120);
    const GenerateOptions options{.max_length = length, .samples = static_cast<int>(*settings_.samples)};
    for (const Continuation& sample : loaded.generate({&beginning_, 1}, options))
      result.samples.push_back("    " + printable(replace_all(beginning_ + sample.text, "\n", " ↵ ")));
    return result;
  }

  bool is_better(const Scores& scores, const Scores& than) const override { return scores.loss < than.loss; }
  std::string describe(const Scores& scores) const override {
    return fmt::format("loss {:.4f}, {:.3f} bits a byte", scores.loss, scores.metric("bits_per_byte"));
  }
  MetricName main_metric() const override { return {"bits_per_byte", "bits a byte"}; }
  std::string conclude(const std::filesystem::path&) const override { return ""; }

 private:
  static std::shared_ptr<const PipelineTokenizer> learn_tokenizer(const TextCorpus& text, TrainSettings& settings) {
    const std::string alphabet = text.alphabet();
    suggest_text_tokenizer(settings, text.bytes(), graphemes(alphabet).size());
    const std::string& kind = *settings.target_tokenizer;
    return learn_text_tokenizer(kind == "char" ? std::vector{alphabet} : text.sample(32 << 20), kind,
                                static_cast<int>(settings.vocab_size.value_or(0)));
  }

  /// Whole words, if it has any, to go on from.
  static std::string beginning_of(std::string_view text) {
    const std::string_view start = text.substr(0, std::min(text.find_first_of(" \n", 12), text.size()));
    std::string_view rest = start;
    for (int count = 0; count < 24 && !rest.empty(); ++count) take_character(rest);
    return std::string(start.substr(0, start.size() - rest.size()));
  }

  std::int64_t rows() const {
    return std::clamp<std::int64_t>(*settings_.batch_tokens / *settings_.context, 1, windows_->in_epoch());
  }

  const TrainSettings& settings_;
  ThreadPool& pool_;
  StoredModel model_;
  Digests digests_;
  std::size_t bytes_ = 0, documents_ = 0;
  std::vector<std::string> validation_;
  std::string beginning_;  ///< the prompt of the samples
  std::optional<Windows> windows_;
};

}  // namespace

std::unique_ptr<Task> make_language_task(const RunContext& run) { return std::make_unique<LanguageTask>(run); }

}  // namespace heed
