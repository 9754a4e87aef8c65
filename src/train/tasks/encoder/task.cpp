#include "train/tasks/encoder/task.hpp"

#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "device/runtime.hpp"
#include "inference/text/evaluate_labels.hpp"
#include "model/summary.hpp"
#include "store/arch/weight_names.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"
#include "train/report.hpp"
#include "train/tasks/encoder/examples.hpp"
#include "train/tasks/encoder/head.hpp"
#include "train/tasks/encoder/settings.hpp"
#include "train/tasks/encoder/split.hpp"

namespace heed {
namespace {

std::string labelled_digest(const LabelledTexts& data) {
  uLong sum = 0;
  for (const LabelledText& text : data.texts) {
    const std::string line = labelled_json_lines(data, {text});
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(line.data()), line.size());
  }
  return fmt::format("{} rows, crc32 {:08x}", data.texts.size(), sum);
}

std::string row_excerpt(std::string_view text) {
  return truncate_to_width(printable(clean_text(text.substr(0, 2000))), 100);
}

std::string describe_row(const LabelledText& text, EncoderTask task) {
  std::vector<std::string> targets = task == EncoderTask::answer ? text.answers : text.labels;
  if (task == EncoderTask::regress) targets = {fmt::format("{}", text.number)};
  for (const auto& [begin, end, label] : text.spans)
    targets.push_back(fmt::format("{} ({})", text.text.substr(begin, end - begin), label));
  return row_excerpt(text.text) + (text.pair ? " | " + row_excerpt(*text.pair) : "") +
         (task == EncoderTask::embed ? "" : " > " + row_excerpt(fmt::format("{}", fmt::join(targets, ", "))));
}

/// The bias of one output, from the scale that it is trained on to the data's.
StoredTensor shifted(const StoredTensor& bias, Moments by) {
  return owned_tensor(bias.shape, {static_cast<float>(*bias.read() * by.deviation + by.mean)});
}

class EncoderFineTuning final : public Task {
 public:
  explicit EncoderFineTuning(const RunContext& run)
      : resolve_(run.given), pool_(pool_of(run.runtime)), load_{.device = run.runtime.device()} {
    check_encoder_choices(run.given);
    model_ = run.starting_model();
    read_data(run);
    const LabelledTexts& training = split_.training;
    resolve_.record("task", training.task);
    has_new_head_ = fit_head(model_, training);
    if (training.task == EncoderTask::regress) measure_numbers();

    int context = 0;
    resolve_(context, "context", model_.config.max_positions);
    if (context > model_.config.max_positions)
      throw UsageError(
          fmt::format("--context can be at most {} for {}", model_.config.max_positions, run.starting_name()));
    // The model then reads no more at once than it was trained on.
    model_.config.max_positions = context;
    if (const auto table = model_.weights.find("encoder.positions.weight");
        table != model_.weights.end() && table->second.shape[0] > context) {
      if (run.given.has("lora")) throw UsageError("--context does not go with --lora for an encoder");
      Tokens positions(context);
      std::iota(positions.begin(), positions.end(), 0);
      table->second = pick_rows(table->second, positions, 0);
    }

    examples_.emplace(training, model_, context, numbers_, pool_);
    settings_ = resolve_encoder_recipe(
        resolve_, model_.config,
        {training.task, static_cast<double>(examples_->rows()), static_cast<double>(examples_->tokens()),
         static_cast<double>(split_.validation.texts.size()), run.pace});
    if (!settings_.lora) own_tokens_ = examples_->keep_to_own_tokens(model_.config.vocabulary);
    ModelConfig in_training = as_trained().config;
    in_training.max_positions = examples_->longest();
    run.check_memory(in_training, settings_.average > 0, examples_->rows());
    if (has_new_head_ && !run.checkpoint && training.task == EncoderTask::classify && !training.has_several_labels)
      start_from_centroids(model_, training, pool_, load_);
    first_row_ = training.texts.front();
    training_rows_ = std::ssize(std::exchange(split_.training.texts, {}));
  }

  const LoopSettings& settings() const override { return settings_; }
  const Choices& choices() const override { return resolve_.in_force(); }
  const StoredModel& model() const override { return model_; }
  const Digests& digests() const override { return digests_; }

  void complete(LearnerSettings& learner) const override {
    learner.classifier_rate = settings_.lora ? 2 : 10;
    if (model_.embedding) learner.pooling = model_.embedding->pooling;
  }

  /// It has embeddings for just the tokens that occur, which spares most of a small model's optimizer.
  StoredModel as_trained() const override {
    StoredModel trained = model_;
    if (own_tokens_.empty()) return trained;
    trained.config.vocabulary = static_cast<int>(own_tokens_.size());
    trained.weights["embedding.weight"] = pick_rows(model_.weights.at("embedding.weight"), own_tokens_, 0);
    return trained;
  }

  WeightMap as_saved(WeightMap trained) const override {
    if (split_.training.task == EncoderTask::regress) {
      trained["classifier.weight"] = scaled(trained["classifier.weight"], static_cast<float>(numbers_.deviation));
      trained["classifier.bias"] = shifted(trained["classifier.bias"], numbers_);
    }
    if (!own_tokens_.empty())
      trained["embedding.weight"] =
          with_rows(model_.weights.at("embedding.weight"), own_tokens_, trained["embedding.weight"]);
    return trained;
  }

  std::vector<std::string> summary() const override {
    const LabelledTexts& data = split_.training;
    const ModelConfig& config = model_.config;
    std::vector<std::string> lines{
        "task        " + describe_task(),
        printable(fmt::format(
            "training    {} ({}), {} tokens{}", counted(training_rows_, "row"), data.fields, examples_->tokens(),
            data.incomplete > 0 ? fmt::format("; {} without a text or a label left out", data.incomplete) : "")),
        "first row   " + describe_row(first_row_, data.task)};
    if (examples_->long_texts() > 0) {
      lines.push_back(fmt::format("long        {} longer than the model reads, and {}",
                                  counted(examples_->long_texts(), "text"),
                                  data.task == EncoderTask::embed ? "cut as for every embedding" : "read in windows"));
    }
    const std::string copies = split_.copies == 0
                                   ? ""
                                   : fmt::format("; {} left out that the other part has too",
                                                 counted(static_cast<std::int64_t>(split_.copies), "row"));
    lines.push_back("validation  " +
                    (has_validation()
                         ? fmt::format("{}{}; every {}", counted(std::ssize(split_.validation.texts), "row"),
                                       holds_out() ? " held out" : "", counted(settings_.valid_every, "step"))
                         : "none, so the last model is kept") +
                    copies);
    lines.push_back(fmt::format("model       {} parameters: {}, width {}, context {}{}", parameter_count(config),
                                counted(config.layers, "layer"), config.width, config.max_positions,
                                config.classes == 0 ? ""
                                : has_new_head_     ? "; a new head"
                                                    : "; its own head"));
    return lines;
  }

  void write_inputs(const std::filesystem::path& folder) const override {
    if (!holds_out() || !has_validation()) return;
    write_file(folder / "valid.jsonl", labelled_json_lines(split_.training, split_.validation.texts),
               readers_of(*resolve_.given.get<Paths>("data")));
  }

  Examples examples(std::int64_t step, double) override {
    return examples_->take((step - 1) * rows(), rows(), settings_.seed);
  }
  std::int64_t epoch_tokens() const override { return examples_->tokens(); }
  std::int64_t steps_for(std::int64_t epochs) const override {
    return (epochs * examples_->rows() + rows() - 1) / rows();
  }
  double epochs_after(std::int64_t steps) const override {
    return static_cast<double>(steps * rows()) / static_cast<double>(examples_->rows());
  }

  bool is_sound(const StoredModel& model) const override {
    LabelledTexts first = split_.training;
    first.texts = {first_row_};
    return std::isfinite(evaluate(model, first).loss);
  }

  bool has_validation() const override { return !split_.validation.texts.empty(); }

  /// It goes the way of `heed eval`, so a saved model gives the same figures there.
  Validation validate(const StoredModel& model) const override {
    const inference::LabelEvaluation evaluation = evaluate(model, split_.validation);
    Validation result{{.loss = evaluation.loss}, {}};
    for (const inference::NamedScore& score : evaluation.scores) result.scores.metrics[score.key] = score.value;
    return result;
  }

  /// A few hundred rows cannot tell close models apart, and the later has had a lower rate. So that one is kept unless
  /// it is worse by both measures.
  bool is_better(const Scores& scores, const Scores& than) const override {
    const std::string key = main_metric().key;
    return scores.loss < than.loss || (settings_.keep != Keep::loss && scores.metric(key) > than.metric(key));
  }

  std::string describe(const Scores& scores) const override {
    const auto [key, title] = main_metric();
    return key == "spearman" ? fmt::format("loss {:.4f}, {} {:.4f}, RMSE {:.4g}", scores.loss, title,
                                           scores.metric(key), scores.metric("rmse"))
                             : fmt::format("loss {:.4f}, {} {:.2f}%", scores.loss, title, scores.metric(key));
  }

  MetricName main_metric() const override {
    if (split_.training.task == EncoderTask::regress) return {"spearman", "Spearman"};
    if (model_.config.head == EncoderHead::token_classes) return {"f1", "F1"};
    return split_.training.has_several_labels ? MetricName{"micro_f1", "micro F1"} : MetricName{"accuracy", "accuracy"};
  }

  std::string conclude(const std::filesystem::path&) const override { return ""; }

 private:
  using Paths = std::vector<std::string>;

  bool holds_out() const { return !resolve_.given.has("valid-data"); }

  void read_data(const RunContext& run) {
    const Choices& given = run.given;
    const ReadOptions options{given.get<std::string>("encoding").value_or(""), run.warn};
    const std::string columns = given.get<std::string>("columns").value_or("");
    // A model with one output, such as a reranker, stays one.
    const auto task =
        model_.config.classes == 1 && !given.has("task") ? EncoderTask::regress : given.get<EncoderTask>("task");
    LabelledTexts all = read_labelled(*given.get<Paths>("data"), {columns, task}, options);
    if (given.has("task") && given.get<EncoderTask>("task") != all.task)
      throw UsageError(
          fmt::format("--task embed learns from pairs that belong together, and takes no scores; name just the "
                      "two texts with --columns, or pass --task regress (the columns are {})",
                      all.fields));
    digests_["training"] = labelled_digest(all);
    if (holds_out()) {
      std::size_t count = 0;
      resolve_(count, "holdout", usual_holdout(all.texts.size()));
      split_ = held_out(std::move(all), count, given.get<std::uint64_t>("seed").value_or(1));
    } else {
      LabelledTexts validation = read_labelled(*given.get<Paths>("valid-data"), all.request_like(columns), options);
      digests_["validation"] = labelled_digest(validation);
      split_ = given_split(std::move(all), std::move(validation));
    }
    run.check_data(digests_);
  }

  void measure_numbers() {
    std::vector<double> numbers(split_.training.texts.size());
    std::ranges::transform(split_.training.texts, numbers.begin(), &LabelledText::number);
    numbers_ = moments_of(numbers);
    if (!(numbers_.deviation > 0))
      throw Error(fmt::format("every row has the number {}, so there is nothing to learn; check the column ({})",
                              numbers[0], split_.training.fields));
  }

  std::string describe_task() const {
    const LabelledTexts& data = split_.training;
    const char* input = first_row_.pair ? "a pair of texts" : "a text";
    if (data.task == EncoderTask::embed)
      return "embed: texts that belong together, with the batch's others as negatives";
    if (data.task == EncoderTask::answer) return "answer: the part of a passage that answers a question";
    if (data.task == EncoderTask::regress)
      return fmt::format("regress: a number for {}, of mean {:.4g} and deviation {:.4g}", input, numbers_.mean,
                         numbers_.deviation);
    const std::string labels = row_excerpt(fmt::format("{}", fmt::join(model_.labels, ", ")));
    if (data.task == EncoderTask::tag)
      return fmt::format("tag: one of {} tags for each word ({})", model_.labels.size(), labels);
    return fmt::format("classify: {} of {} labels for {} ({})", data.has_several_labels ? "any" : "one",
                       model_.labels.size(), input, labels);
  }

  inference::LabelEvaluation evaluate(const StoredModel& model, const LabelledTexts& data) const {
    return inference::evaluate_labels(ConditionedModel(std::make_shared<LoadedModel>(model, pool_, load_)), data);
  }

  std::int64_t rows() const {
    const double wanted =
        static_cast<double>(settings_.batch_tokens * examples_->rows()) / static_cast<double>(examples_->tokens());
    return std::clamp<std::int64_t>(std::llround(wanted), 1, examples_->rows());
  }

  Resolver resolve_;
  LoopSettings settings_;
  ThreadPool& pool_;
  LoadOptions load_;  ///< for validation, which runs on the device that trains
  StoredModel model_;
  Digests digests_;
  LabelledSplit split_;  ///< its training texts go once they are tokens
  LabelledText first_row_;
  std::int64_t training_rows_ = 0;
  bool has_new_head_ = false;
  Moments numbers_;
  std::optional<EncoderExamples> examples_;
  Tokens own_tokens_;  ///< the rows of the embedding that are trained; empty with LoRA
};

}  // namespace

std::unique_ptr<Task> make_encoder_task(const RunContext& run) { return std::make_unique<EncoderFineTuning>(run); }

}  // namespace heed
