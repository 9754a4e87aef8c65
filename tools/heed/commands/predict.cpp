#include <fmt/core.h>

#include <utility>

#include "analysis/explain.hpp"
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

/// Prints predictions in the format that was asked for.
class PredictionPrinter {
 public:
  PredictionPrinter(const Arguments& arguments, Predicted predicted)
      : json_(arguments.text("format") == "json"),
        predicted_(predicted),
        style_{terminal_width(), colours_for(arguments, stdout_is_terminal())} {}

  void add(const AttentionMaps& text, const Predictions& result, std::span<const Predictions> lens = {}) {
    ++line_;
    if (json_) return print(inspect::predictions_json(line_, text.source_text, result, lens));
    if (result.ids.empty()) return;
    print(std::exchange(is_first_, false) ? "" : "\n");
    print(text.target.empty() ? inspect::draw_text(text.source_text, style_)
                              : inspect::draw_sentences(text.source_text, text.target_text, style_));
    print(lens.empty() ? inspect::draw_predictions(result, predicted_, style_)
                       : inspect::draw_lens(lens, predicted_, style_));
  }

  void add_error(const std::string& location, const std::string& cause) {
    const std::string record = failed_.add(++line_, location, cause);
    if (json_) print(record);
  }

  void finish() const { failed_.finish(); }

 private:
  std::size_t line_ = 0;
  FailedTexts failed_;
  bool json_, is_first_ = true;
  Predicted predicted_;
  inspect::TerminalStyle style_;
};

/// A text that is read, or why it cannot be. A blank one has no mask to fill, and is neither.
struct Reading {
  Reading(const ConditionedModel& model, const TextOrPair& text) {
    if (model->config.predicted() == Predicted::masks && !text.pair && is_blank(text.text)) return;
    try {
      inference::Prompt read = inference::read_prompt(model, text, model->context());
      inference::required_positions(*model, read);
      prompt = std::move(read);
    } catch (const Error& fault) {
      error = fault.what();
    }
  }

  std::optional<inference::Prompt> prompt;
  std::string error;
};

void run_predict(const Arguments& arguments) {
  const Family family = family_of(arguments);
  const bool shows_lens = arguments.has("lens");
  if (!shows_lens && !arguments.has("after"))
    require_family(family, {Family::decoder, Family::encoder}, arguments.text("model"));
  PairedInput input(arguments, second_text_name(family), Operands::whole);
  const ConditionedModel model = load_model(arguments);
  const int top = arguments.integer("top");
  PredictionPrinter printer(arguments, model->config.predicted());
  for (std::vector<TextOrPair> texts; !(texts = input.next(256)).empty(); flush_output()) {
    std::vector<Reading> readings;
    std::vector<inference::Prompt> batch;
    for (const TextOrPair& text : texts) {
      if (readings.emplace_back(model, text).prompt && !shows_lens) batch.push_back(*readings.back().prompt);
    }
    const std::vector<Predictions> results = inference::predict(model, batch, top);
    for (std::size_t i = 0, next = 0; i < readings.size(); ++i) {
      const auto& [prompt, error] = readings[i];
      if (!prompt) {
        error.empty() ? printer.add({}, {}) : printer.add_error(input.location(i), error);
      } else if (shows_lens) {
        const std::vector<Predictions> layers = inspect::lens(model, *prompt, top);
        printer.add(prompt->described, layers.back(), layers);
      } else {
        printer.add(prompt->described, results[next++]);
      }
    }
  }
  printer.finish();
}

}  // namespace

Command predict_command() {
  return {
      .name = "predict",
      .summary = "Show the likeliest next tokens, fillers of a mask, or classes",
      .usage = {"--model MODEL [TEXT... | --input FILE] [OPTIONS]"},
      .description =
          "A language model predicts the token after each text. An encoder fills each mask, such as [MASK] or <mask>, "
          "or if it is a classifier gives the class of the text or of each token. A translation model predicts the "
          "token that follows --after.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              input_column_option(),
              whole_option(),
              encoding_option(),
              pair_option(),
              pair_file_option(),
              after_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
              device_option(),
              integer("top", "How many to show", 1).by_default("5").under("Output"),
              flag("lens", "Show what the model would predict after each layer"),
              choice("format", {"text", "json"}, "Bars, or a JSON object for each text").by_default("text"),
              colour_option(),
          },
      .examples =
          {
              {"The next token", "heed predict --model openai-community/gpt2 \"The capital of France is\""},
              {"Layer by layer", "heed predict --model openai-community/gpt2 --lens \"The capital of France is\""},
              {"Fill a mask", "heed predict --model google-bert/bert-base-uncased \"The cat [MASK] on the mat.\""},
          },
      .run = run_predict,
  };
}

}  // namespace heed::cli
