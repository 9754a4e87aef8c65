#include "train/tasks/language/task.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "analysis/head_profiles.hpp"
#include "data/labelled/labelled.hpp"
#include "device/runtime.hpp"
#include "inference/make_translator.hpp"
#include "inference/text/document_loss.hpp"
#include "model/summary.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/chat/conversation.hpp"
#include "tokenize/learn.hpp"
#include "train/report.hpp"
#include "train/settings/model_settings.hpp"
#include "train/tasks/language/conversations.hpp"
#include "train/tasks/language/settings.hpp"
#include "train/tasks/language/text_corpus.hpp"
#include "train/tasks/language/windows.hpp"

namespace heed {
namespace {

/// With `--init`, or to go on from a checkpoint.
StoredModel earlier_decoder(const RunContext& run) {
  const std::string name = run.starting_name();
  StoredModel model = run.starting_model();
  if (model.config.family != Family::decoder)
    throw UsageError(fmt::format("--text trains a language model, but {} is not a language model{}", name,
                                 model.config.family == Family::encoder ? "; give it labelled texts with --data"
                                                                        : "; fine-tune it with --source and --target"));
  if (model.target_tokenizer->special().end < 0)
    throw Error(name + ": the tokenizer has no end token to put between documents");
  if (run.given.has("init")) check_shape_kept(run.given, model);
  if (run.given.get<int>("context") > model.config.max_positions)
    throw UsageError(fmt::format("--context can be at most {} for {}", model.config.max_positions, name));
  return model;
}

/// A language model would learn the texts of `--data` without their labels.
void refuse_labelled_data(const Choices& given) {
  for (const std::string& path : given.get<std::vector<std::string>>("data").value_or(std::vector<std::string>())) {
    if (given.has("columns") || !std::filesystem::is_regular_file(path) ||
        !seems_labelled(path, {given.get<std::string>("encoding").value_or(""), {}}))
      continue;
    throw UsageError(
        path +
        " has labels, and --init names a language model. Name an encoder to make a classifier or a "
        "tagger, pass --columns TEXT,LABEL to learn the labels as answers, or --text to learn the texts alone");
  }
}

/// Which files the text comes from, and which of their fields.
std::vector<std::string> describe_files(DocumentReport report) {
  constexpr std::size_t most_shown = 3;
  double total = 0;
  for (const DocumentReport::File& file : report.files) total += static_cast<double>(file.bytes);
  std::ranges::stable_sort(report.files, std::greater(), &DocumentReport::File::bytes);
  std::vector<std::string> largest;
  for (const auto& [path, bytes, fields] : std::span(report.files).first(std::min(report.files.size(), most_shown))) {
    largest.push_back(fields.empty() ? path : fmt::format("{} ({})", path, fields));
    if (report.files.size() > 1) largest.back() += fmt::format(" {:.0f}%", 100 * static_cast<double>(bytes) / total);
  }
  const std::string count =
      report.files.size() > most_shown ? fmt::format("{}, the largest: ", report.files.size()) : "";
  std::vector<std::string> lines{printable(fmt::format("files       {}{}", count, fmt::join(largest, ", ")))};
  if (report.left_out.empty()) return lines;
  const auto shown = std::span(report.left_out).first(std::min(report.left_out.size(), most_shown));
  lines.push_back(printable(fmt::format("left out    {} ignored, generated or of a model: {}{}", report.left_out.size(),
                                        fmt::join(shown, ", "), shown.size() < report.left_out.size() ? ", …" : "")));
  return lines;
}

std::string on_one_row(std::string_view text) { return printable(replace_all(text, "\n", " ↵ ")); }

/// The start of the first document, from its tokens.
std::string first_document(const Spool& spool, const PipelineTokenizer& tokenizer) {
  Tokens tokens(std::min<std::size_t>(spool.size() / sizeof(Token), 300));
  spool.read(0, std::as_writable_bytes(std::span(tokens)));
  StreamDecoder decoder(tokenizer, {}, false);
  std::string text;
  for (const Token token : tokens) {
    if ((token & starts_document_flag) != 0 && !text.empty()) break;
    text += decoder.push(without_flags(token));
  }
  return truncate_to_width(on_one_row(text), 300);
}

std::string json_lines(const Documents& documents) {
  std::string lines;
  for (const std::string& text : documents.texts) lines += R"({"text":)" + json_string(text) + "}\n";
  for (const std::vector<ChatMessage>& messages : documents.conversations) {
    std::vector<std::string> objects;
    objects.reserve(messages.size());
    for (const auto& [role, content] : messages)
      objects.push_back(fmt::format(R"({{"role":{},"content":{}}})", json_string(role), json_string(content)));
    lines += fmt::format("{{\"messages\":[{}]}}\n", fmt::join(objects, ","));
  }
  return lines;
}

class LanguageTask final : public Task {
 public:
  explicit LanguageTask(const RunContext& run)
      : resolve_(run.given),
        files_(text_settings(run.given)),
        pool_(pool_of(run.runtime)),
        load_{.device = run.runtime.device()} {
    const auto init = run.given.get<std::string>("init");
    if (init || run.folder.has_model()) model_ = earlier_decoder(run);

    // A run goes on with the documents and the split that it began with.
    files_.training.first_rules = files_.validation.first_rules =
        run.checkpoint && !run.checkpoint->digests.contains("rules");
    TextCorpus text(files_, run.warn);
    if (holds_out()) resolve_.record("holdout", text.holdout);
    run.check_data(digests_ = text.digests);
    if (!model_.target_tokenizer) model_.target_tokenizer = learn_tokenizer(text);
    has_conversations_ = text.conversations.documents > 0;
    if (!has_conversations_) refuse_labelled_data(run.given);
    if (has_conversations_) model_.target_tokenizer = with_chat_template(model_.target_tokenizer);
    model_.source_tokenizer = model_.target_tokenizer;
    const PipelineTokenizer& tokenizer = *model_.target_tokenizer;
    Tokens every_character;
    with_context("the text does not suit " + init.value_or("the model"),
                 [&] { tokenizer.append_ids(text.alphabet(), every_character); });
    auto tokens = text.tokenize(tokenizer, pool_);
    std::vector<int> lengths = tokenize_conversations(*text.conversations.training, tokenizer, pool_, *tokens);
    std::ranges::sort(lengths);
    take_note_of(text);
    described_data_.push_back("first text  " + first_document(*tokens, tokenizer));

    TextWorkload work{static_cast<double>(tokens->size()) / sizeof(Token), 0, run.pace, tokenizer.size(),
                      lengths.empty() ? 0 : lengths[lengths.size() * 99 / 100]};
    work.validation_tokens = static_cast<double>(validation_bytes_) * work.tokens / static_cast<double>(bytes_);
    if (model_.weights.empty()) model_.config = resolve_decoder(resolve_, work);
    settings_ = resolve_text_recipe(resolve_, model_.config, work);
    if (!has_conversations_ && work.tokens <= settings_.context)
      throw Error(fmt::format("the training text has {:.0f} tokens, too few for one window of {}; give more text{}",
                              work.tokens, settings_.context, work.tokens > 8 ? ", or a smaller --context" : ""));
    if (work.validation_tokens < 4) validation_ = {};
    if (const auto cut = lengths.end() - std::ranges::upper_bound(lengths, settings_.context + 1); cut > 0)
      described_data_.push_back(
          fmt::format("cut         {} longer than the context, into several windows", counted(cut, "conversation")));
    windows_.emplace(std::move(tokens), has_conversations_ ? Packing::whole_documents : Packing::ring,
                     settings_.context, settings_.seed);
    if (windows_->in_epoch() == 0) throw Error("there is nothing to learn, as the assistant's turns have no tokens");
    ModelConfig in_training = model_.config;
    in_training.max_positions = settings_.context;
    // Shuffling a window takes a seventh of the memory that the estimate allows for an example.
    run.check_memory(in_training, settings_.average > 0, windows_->in_epoch() / 7);
  }

  const LoopSettings& settings() const override { return settings_; }
  const Choices& choices() const override { return resolve_.in_force(); }
  void complete(LearnerSettings& learner) const override { learner.repacks_documents = has_conversations_; }
  const StoredModel& model() const override { return model_; }
  const Digests& digests() const override { return digests_; }

  std::vector<std::string> summary() const override {
    const ModelConfig& config = model_.config;
    std::vector<std::string> lines{
        fmt::format("training    {} bytes in {} ({} tokens)", bytes_, documents_, windows_->tokens())};
    lines.insert(lines.end(), described_data_.begin(), described_data_.end());
    lines.push_back("validation  " + describe_validation());
    lines.push_back(fmt::format("vocabulary  {} {} tokens", model_.target_tokenizer->size(),
                                model_.target_tokenizer->model_name()));
    lines.push_back(fmt::format("model       {} parameters: {}, width {}, feed-forward {}, {}, context {}",
                                parameter_count(config), counted(config.layers, "layer"), config.width,
                                config.feed_forward, counted(config.heads, "head"), settings_.context));
    return lines;
  }

  void write_inputs(const std::filesystem::path& folder) const override {
    if (!holds_out() || validation_.empty()) return;
    if (!validation_.conversations.empty()) {
      write_file(folder / "valid.jsonl", json_lines({{}, validation_.conversations}), readers_);
    }
    // A file holds either conversations or texts, so texts beside conversations get a name of their own.
    const char* records = validation_.conversations.empty() ? "valid.jsonl" : "valid.text.jsonl";
    if (validation_.texts.size() == 1) write_file(folder / "valid.txt", validation_.texts.front(), readers_);
    if (validation_.texts.size() > 1) write_file(folder / records, json_lines({validation_.texts, {}}), readers_);
  }

  Examples examples(std::int64_t step, double) override { return windows_->take((step - 1) * rows(), rows()); }
  std::int64_t epoch_tokens() const override { return windows_->in_epoch() * settings_.context; }
  std::int64_t steps_for(std::int64_t epochs) const override {
    return (epochs * windows_->in_epoch() + rows() - 1) / rows();
  }
  double epochs_after(std::int64_t steps) const override {
    return static_cast<double>(steps * rows()) / static_cast<double>(windows_->in_epoch());
  }

  bool is_sound(const StoredModel& model) const override {
    return std::isfinite(
        LanguageModel(make_text_model(model, pool_, load_)).score(beginning_ + beginning_).log_probability);
  }

  bool has_validation() const override { return !validation_.empty(); }

  /// It goes through the same LanguageModel as `heed eval --text`, so a saved model gives the same figures there.
  Validation validate(const StoredModel& model) const override {
    const LanguageModel loaded(make_text_model(model, pool_, load_));
    const Perplexity figures = inference::document_loss(loaded, validation_, {.context = settings_.context});
    Validation result{{.loss = figures.loss, .metrics = {{"bits_per_byte", figures.bits_per_byte}}}, {}};
    if (!std::isfinite(figures.loss)) return result;
    result.scores.metrics.merge(inspect::best_head_scores(ConditionedModel(loaded), validation_.texts));
    if (settings_.samples == 0) return result;
    const int length =
        std::clamp(static_cast<int>(120 * windows_->tokens() / static_cast<std::int64_t>(bytes_)), 8, 120);
    const GenerateOptions options{.max_length = length, .samples = static_cast<int>(settings_.samples)};
    if (!validation_.conversations.empty()) {
      result.samples = sample_answers(loaded, length);
      return result;
    }
    for (const Continuation& sample : loaded.generate({&beginning_, 1}, options))
      result.samples.push_back("    " + on_one_row(beginning_ + sample.text));
    return result;
  }

  bool is_better(const Scores& scores, const Scores& than) const override { return scores.loss < than.loss; }
  std::string describe(const Scores& scores) const override {
    return fmt::format("loss {:.4f}, {:.3f} bits a byte", scores.loss, scores.metric("bits_per_byte"));
  }
  MetricName main_metric() const override { return {"bits_per_byte", "bits a byte"}; }
  std::string conclude(const std::filesystem::path&) const override { return ""; }

 private:
  bool holds_out() const { return files_.validation.paths.empty(); }

  /// Keeps what the summary and validation need, since the corpus goes once it is tokenized.
  void take_note_of(const TextCorpus& corpus) {
    validation_ = corpus.validation();
    bytes_ = corpus.bytes();
    for (const SplitText* kind : {&corpus.text, &corpus.conversations}) {
      for (const std::string& document : kind->validation) validation_bytes_ += document.size();
      repeated_bytes_ += kind->repeated_bytes;
      if (kind->documents == 0) continue;
      documents_ += documents_.empty() ? "" : " and ";
      documents_ +=
          counted(static_cast<std::int64_t>(kind->documents), kind == &corpus.text ? "document" : "conversation");
    }
    described_data_ = describe_files(corpus.report);
    std::vector<std::string> paths;
    paths.reserve(corpus.report.files.size());
    for (const DocumentReport::File& file : corpus.report.files) paths.push_back(file.path);
    readers_ = readers_of(paths);
    const std::vector<std::string> texts = validation_.texts.empty() ? corpus.sample(1) : validation_.texts;
    const auto first = std::ranges::find_if_not(texts, &std::string::empty);
    beginning_ = first == texts.end() ? "\n" : beginning_of(*first);
  }

  /// The model's answers to the first question of some validation conversations.
  std::vector<std::string> sample_answers(const LanguageModel& model, int length) const {
    const auto& all = validation_.conversations;
    const std::size_t count = std::min<std::size_t>(settings_.samples, all.size());
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < count; ++i) {
      const std::vector<ChatMessage>& messages = all[i * all.size() / count];
      const auto question = std::ranges::find(messages, "user", &ChatMessage::role);
      if (question == messages.end() ||
          std::cmp_greater(encode_chat_prompt(*model_.target_tokenizer, {messages.begin(), question + 1}).size(),
                           model.context() - 1))
        continue;
      Chat chat(model, messages[0].role == "system" ? std::optional(messages[0].content) : std::nullopt);
      lines.push_back(fmt::format("    {}\n    > {}", truncate_to_width(on_one_row(question->content), 200),
                                  on_one_row(chat.reply(question->content, {.max_length = length}).text)));
    }
    return lines;
  }

  std::string describe_validation() const {
    const std::size_t held = validation_.empty() ? 0 : validation_bytes_;
    std::string text = held == 0 ? "none, so the last model is kept"
                                 : fmt::format("{} bytes{}; every {}", held, holds_out() ? " held out" : "",
                                               counted(settings_.valid_every, "step"));
    if (repeated_bytes_ == 0) return text;
    return fmt::format("{}; {} bytes {}", text, repeated_bytes_,
                       holds_out() ? "of copies left out of training" : "left out that the training text has too");
  }

  std::shared_ptr<const PipelineTokenizer> learn_tokenizer(const TextCorpus& text) {
    const std::string alphabet = text.alphabet();
    const TokenizerKind kind =
        resolve_text_tokenizer(resolve_, text.bytes() + text.text.documents, graphemes(alphabet).size());
    bool byte_fallback = false;
    if (kind == TokenizerKind::character)
      resolve_(byte_fallback, "byte-fallback", !resolve_.given.has("target-tokenizer"));
    return learn_text_tokenizer(kind == TokenizerKind::character ? std::vector{alphabet} : text.sample(32 << 20),
                                tokenizer_name(kind), resolve_.given.get<int>("vocab-size").value_or(0), byte_fallback);
  }

  /// The first few words of the text, or its first characters if it has no spaces.
  static std::string beginning_of(std::string_view text) {
    const std::string_view start = text.substr(0, std::min(text.find_first_of(" \n", 12), text.size()));
    std::string_view rest = start;
    for (int count = 0; count < 24 && !rest.empty(); ++count) take_character(rest);
    return std::string(start.substr(0, start.size() - rest.size()));
  }

  std::int64_t rows() const {
    return std::clamp<std::int64_t>(settings_.batch_tokens / settings_.context, 1, windows_->in_epoch());
  }

  Resolver resolve_;
  TextSettings files_;
  LanguageSettings settings_;
  ThreadPool& pool_;
  LoadOptions load_;  ///< for validation, which runs on the device that trains
  StoredModel model_;
  Digests digests_;
  std::size_t bytes_ = 0, validation_bytes_ = 0, repeated_bytes_ = 0;
  std::string documents_;  ///< "3 documents"
  std::vector<std::string> described_data_;
  Readers readers_ = Readers::owner;  ///< of the held-out text
  Documents validation_;
  std::string beginning_;  ///< the prompt of the samples
  std::optional<Windows> windows_;
  bool has_conversations_ = false;
};

}  // namespace

std::unique_ptr<Task> make_language_task(const RunContext& run) { return std::make_unique<LanguageTask>(run); }

}  // namespace heed
