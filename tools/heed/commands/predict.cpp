#include <fmt/core.h>

#include "decode/one_stack/loaded_text_model.hpp"
#include "inspect/render/predictions.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "support/errors.hpp"
#include "support/printable.hpp"
#include "text/words.hpp"

namespace heed::cli {
namespace {

inspect::Predicted predicted_by(const ModelConfig& config) {
  using enum inspect::Predicted;
  if (config.family != Family::encoder) return next_token;
  if (config.head == EncoderHead::masked_tokens) return masks;
  return config.head == EncoderHead::token_classes ? token_classes : text_class;
}

void run_predict(const Arguments& arguments) {
  PairedInput input(arguments, "pair", Operands::whole);
  const TextModel model = load_text_model(arguments);
  const auto& loaded = detail::LoadedTextModel::of(model);
  const inspect::Predicted predicted = predicted_by(loaded.config);
  const inspect::TerminalStyle style{terminal_width(), colours_for(arguments, stdout_is_terminal())};
  bool is_first = true;
  for (std::vector<TextOrPair> texts; !(texts = input.next(256)).empty(); flush_output()) {
    std::vector<TextOrPair> usable;
    const auto is_empty = [&](const TextOrPair& text) {
      return predicted == inspect::Predicted::masks && !text.pair && is_blank(text.text);
    };
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (is_empty(texts[i])) continue;
      with_context(input.location(i),
                   [&] { return loaded.predicted_positions(loaded.encode_at_most(texts[i], model.context())); });
      usable.push_back(texts[i]);
    }
    const std::vector<Predictions> results = model.predict(usable, arguments.integer("top"));
    for (auto next = results.begin(); const TextOrPair& text : texts) {
      const Predictions& result = is_empty(text) ? Predictions() : *next++;
      if (arguments.text("format") == "json") {
        print(inspect::predictions_json(result));
      } else if (!is_empty(text)) {
        print(std::exchange(is_first, false) ? "" : "\n");
        print(inspect::draw_text(text.pair ? text.text + ' ' + *text.pair : text.text, style));
        print(inspect::draw_predictions(result, predicted, style));
      }
    }
  }
}

}  // namespace

Command predict_command() {
  return {
      .name = "predict",
      .summary = "Show the likeliest next tokens, fillers of a mask, or classes",
      .usage = {"--model MODEL [TEXT... | --input FILE] [OPTIONS]"},
      .description =
          "A language model predicts the token after each text. An encoder fills each mask, such as [MASK] or <mask>, "
          "or if it is a classifier gives the class of the text or of each token.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              whole_option(),
              encoding_option(),
              pair_option(),
              pair_file_option(),
              ablate_option(),
              precision_option(),
              integer("top", "How many to show", 1).by_default("5").under("Output"),
              choice("format", {"text", "json"}, "Bars, or a JSON object for each text").by_default("text"),
              colour_option(),
          },
      .examples =
          {
              {"The next token", "heed predict --model openai-community/gpt2 \"The capital of France is\""},
              {"Fill a mask", "heed predict --model google-bert/bert-base-uncased \"The cat [MASK] on the mat.\""},
          },
      .run = run_predict,
  };
}

}  // namespace heed::cli
