#include <fmt/core.h>

#include <utility>

#include "analysis/causal/explain.hpp"
#include "data/formats/formats.hpp"
#include "data/labelled/label_columns.hpp"
#include "destination.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "render/predictions.hpp"
#include "store/model_folder.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace heed::cli {
namespace {

constexpr std::size_t texts_at_once = 256;

/// Texts, and the rows that they come from.
struct PredictionBatch {
  std::vector<TextOrPair> texts{};
  std::vector<std::string> locations{};
  std::vector<std::string> names{};
  std::vector<std::vector<std::string>> rows{};
};

/// Writes predictions in the format and to the place that were asked for.
class PredictionWriter {
 public:
  PredictionWriter(const Arguments& arguments, std::string format, const ModelConfig& config)
      : format_(std::move(format)),
        config_(config),
        destination_(arguments),
        style_{terminal_width(), colours_for(arguments, destination_.is_terminal())} {}

  /// For a table: the columns of the rows that follow.
  void begin(const std::vector<std::string>& names, const std::string& location) {
    if (format_ != "csv" && format_ != "tsv") return;
    if (names_ && names != *names_)
      throw Error(
          location +
          ": the columns change here, and a table has one header; give all rows the same, or use --format json");
    if (std::exchange(names_, names)) return;
    std::vector<std::string> header = names;
    const auto unused = [&](std::string name) {
      while (std::ranges::count(names, name, comparable_name) > 0) name.insert(0, "predicted_");
      return name;
    };
    header.push_back(unused(config_.class_scores == ClassScores::span    ? "answer"
                            : config_.head == EncoderHead::token_classes ? "entities"
                                                                         : "label"));
    header.push_back(unused("score"));
    add_row(header);
  }

  void add(std::vector<std::string> row, const AttentionMaps& text, const Predictions& result,
           std::span<const Predictions> lens = {}) {
    ++line_;
    if (format_ == "json") {
      pending_ += inspect::predictions_json(line_, text.source_text, result, config_, lens);
    } else if (names_) {
      std::ranges::copy(inspect::prediction_cells(result, config_), std::back_inserter(row));
      add_row(row);
    } else if (!result.ids.empty()) {
      pending_ += std::exchange(is_first_, false) ? "" : "\n";
      pending_ += text.target.empty() ? inspect::draw_text(text.source_text, style_)
                                      : inspect::draw_sentences(text.source_text, text.target_text, style_);
      pending_ += lens.empty() ? inspect::draw_predictions(result, config_.predicted(), style_)
                               : inspect::draw_lens(lens, config_.predicted(), style_);
    }
  }

  void add_error(std::vector<std::string> row, const std::string& location, const std::string& cause) {
    const std::string record = failed_.add(line_ + 1, location, cause);
    if (format_ != "json") return add(std::move(row), {}, {});
    ++line_;
    pending_ += record;
  }

  void flush() { destination_.write(std::exchange(pending_, {})); }

  void finish() {
    destination_.commit();
    failed_.finish();
  }

 private:
  void add_row(std::span<const std::string> cells) {
    const std::string line = csv_line(cells, format_ == "tsv" ? '\t' : ',');
    pending_ += destination_.is_terminal() ? printable_lines(line) : line;
  }

  std::string format_;
  const ModelConfig& config_;
  Destination destination_;
  inspect::TerminalStyle style_;
  std::optional<std::vector<std::string>> names_;  ///< once a table has its header
  std::string pending_;
  std::size_t line_ = 0;
  FailedTexts failed_;
  bool is_first_ = true;
};

/// A text that is read, or why it cannot be. A blank one has no mask to fill and no class, and is neither.
struct Reading {
  Reading(const ConditionedModel& model, const TextOrPair& text, bool for_lens) {
    if (model->config.predicted() != Predicted::next_token && is_blank(text.text) && is_blank(text.pair.value_or("")))
      return;
    try {
      inference::Prompt read =
          for_lens ? inference::read_prompt(model, text, model->context()) : inference::read_to_predict(model, text);
      inference::required_positions(*model, read);
      prompt = std::move(read);
    } catch (const Error& fault) {
      error = fault.what();
    }
  }

  std::optional<inference::Prompt> prompt;
  std::string error;
};

void predict_batch(const Arguments& arguments, const ConditionedModel& model, const PredictionBatch& batch,
                   PredictionWriter& writer) {
  const bool shows_lens = arguments.has("lens");
  const int top = arguments.integer("top");
  if (batch.texts.empty()) return;
  writer.begin(batch.names, batch.locations.front());
  std::vector<Reading> readings;
  std::vector<inference::Prompt> prompts;
  for (const TextOrPair& text : batch.texts) {
    if (readings.emplace_back(model, text, shows_lens).prompt && !shows_lens)
      prompts.push_back(*readings.back().prompt);
  }
  const std::vector<Predictions> results = inference::predict(model, prompts, top);
  for (std::size_t i = 0, next = 0; i < readings.size(); ++i) {
    const auto& [prompt, error] = readings[i];
    if (!prompt) {
      error.empty() ? writer.add(batch.rows[i], {}, {}) : writer.add_error(batch.rows[i], batch.locations[i], error);
    } else if (shows_lens) {
      const std::vector<Predictions> layers = inspect::lens(model, *prompt, top);
      writer.add(batch.rows[i], prompt->described, layers.back(), layers);
    } else {
      writer.add(batch.rows[i], prompt->described, results[next++]);
    }
  }
  writer.flush();
}

using TakeBatch = std::function<void(const PredictionBatch&)>;

void read_texts(PairedInput& input, const LoadedModel& model, const TakeBatch& take) {
  for (std::vector<TextOrPair> texts; !(texts = input.next(texts_at_once)).empty();) {
    PredictionBatch batch{.texts = texts, .names = {"text"}};
    if (texts.front().pair) batch.names.emplace_back("text_pair");
    if (model.text_columns.size() > batch.names.size())
      throw UsageError(model.name +
                       " reads pairs of texts; give a table with --input, or the second texts with --pair");
    for (const TextOrPair& text : texts) {
      batch.locations.push_back(input.location(batch.rows.size()));
      batch.rows.push_back(text.pair ? std::vector{text.text, *text.pair} : std::vector{text.text});
    }
    take(batch);
  }
}

/// With all their columns, for a classifier or a tagger.
void read_tables(const Arguments& arguments, const LoadedModel& model, const TakeBatch& take) {
  const std::string option = arguments.optional_text("columns").value_or("");
  for (const std::string& file : arguments.all("input")) {
    ChosenColumns chosen;
    for_each_row(TextStream(file, read_options(arguments)), option, 4 * texts_at_once, [&](const RowTable& table) {
      if (chosen.empty() && !table.rows.empty()) chosen = choose_text_columns(table, option, model.text_columns);
      PredictionBatch batch{.names = table.names};
      for (const Record& row : table.rows) {
        batch.texts.emplace_back(row.cells[chosen[0]],
                                 chosen.size() > 1 ? std::optional(row.cells[chosen[1]]) : std::nullopt);
        batch.locations.push_back(table.place(row));
        batch.rows.push_back(row.cells);
      }
      take(batch);
    });
  }
}

/// Whether the input is tables that a classifier should read with all their columns.
bool reads_tables(const Arguments& arguments, const LoadedModel& model) {
  if (model.config.classes == 0 || !arguments.has("input") || !arguments.operands().empty() || arguments.has("whole") ||
      arguments.has("pair") || arguments.has("pair-file"))
    return false;
  if (arguments.has("columns")) return arguments.text("columns") != no_columns;
  return std::ranges::all_of(arguments.all("input"), [&](const std::string& file) {
    // A pipe can be read only once.
    if (!std::filesystem::is_regular_file(file)) return model.text_columns.size() == 2;
    TextStream text(file, {.encoding = read_options(arguments).encoding, .warn = {}});
    return holds_records(text, text.peek(format_head_bytes));
  });
}

void run_predict(const Arguments& arguments) {
  const Family family = family_of(arguments);
  if (!arguments.has("lens") && !arguments.has("after"))
    require_family(family, {Family::decoder, Family::encoder}, arguments.text("model"));
  const std::string format = output_format(arguments, {"json", "csv", "tsv"});
  const ConditionedModel model = load_model(arguments);
  if (format.ends_with("sv") && (model->config.classes == 0 || arguments.has("lens")))
    throw UsageError("a table is for the labels of a classifier or a tagger; use --format json");
  PredictionWriter writer(arguments, format, model->config);
  const TakeBatch take = [&](const PredictionBatch& batch) { predict_batch(arguments, model, batch, writer); };
  if (reads_tables(arguments, *model)) {
    read_tables(arguments, *model, take);
  } else {
    PairedInput input(arguments, second_text_name(family), Operands::whole);
    read_texts(input, *model, take);
  }
  writer.finish();
}

}  // namespace

Command predict_command() {
  return {
      .name = "predict",
      .summary = "Show the likeliest next tokens, fillers of a mask, classes or entities",
      .usage = {"--model MODEL [TEXT... | --input FILE] [OPTIONS]"},
      .description =
          "A language model predicts the token after each text. An encoder fills each mask, such as [MASK] or <mask>, "
          "or if it is a classifier gives the class of the text, or a tagger its entities; these read a long text in "
          "windows. A translation model predicts the "
          "token that follows --after.",
      .takes_operands = true,
      .options = joined(
          {{model_option().required(), input_option(),
            text("columns", "A[,B]",
                 "The column of --input that holds the texts, by name or number from 1, or two for a classifier of "
                 "pairs; 0 for whole lines"),
            whole_option(), encoding_option(), pair_option(), pair_file_option(), after_option(), chat_option(),
            system_option(), reply_option()},
           running_options(),
           {integer("top", "How many to show", 1).by_default("5").under("Output"),
            flag("lens", "Logit lens: show the prediction after each layer"),
            choice("format", {"text", "json", "csv", "tsv"},
                   "Bars, a JSON object for each text, or the input's table with a label and a score added (default: "
                   "by the name of --output, else text)"),
            file("output", "Write here in place of stdout").or_letter('o'), colour_option()}}),
      .examples =
          {
              {"The next token", "heed predict --model openai-community/gpt2 \"The capital of France is\""},
              {"Layer by layer", "heed predict --model openai-community/gpt2 --lens \"The capital of France is\""},
              {"Fill a mask", "heed predict --model google-bert/bert-base-uncased \"The cat [MASK] on the mat.\""},
              {"Label a table", "heed predict --model router --input new.csv --output labelled.csv"},
          },
      .run = run_predict,
  };
}

}  // namespace heed::cli
