#include <fmt/core.h>

#include "commands/probing.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "support/errors.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace heed::cli {
namespace {

/// Text by text, on the model whose layers can be seen. It also serves a translation model.
void run_lens(const Arguments& arguments, PairedInput& input, const inspect::TerminalStyle& style) {
  const auto model = load_probed_model(arguments);
  const inspect::Predicted predicted = predicted_by(model->config());
  std::vector<TextOrPair> texts;
  for (std::string_view gap; !(texts = input.next()).empty(); gap = "\n", flush_output()) {
    const probing::Prompt prompt = with_context(input.location(), [&] { return model->prompt(texts.front()); });
    const std::vector<Predictions> layers = probing::lens(*model, prompt, arguments.integer("top"));
    if (arguments.text("format") == "json") {
      print(
          inspect::predictions_json(layers.back(), std::span(layers).first(arguments.has("lens") ? layers.size() : 0)));
      continue;
    }
    const AttentionMaps& text = prompt.described;
    print(gap);
    print(text.target.empty() ? inspect::draw_text(text.source_text, style)
                              : inspect::draw_sentences(text.source_text, text.target_text, style));
    print(arguments.has("lens") ? inspect::draw_lens(layers, predicted, style)
                                : inspect::draw_predictions(layers.back(), predicted, style));
  }
}

void run_predict(const Arguments& arguments) {
  const Family family = family_of(arguments);
  PairedInput input(arguments, second_text_option(arguments, family), Operands::whole);
  const inspect::TerminalStyle style{terminal_width(), colours_for(arguments, stdout_is_terminal())};
  if (arguments.has("lens") || arguments.has("after")) return run_lens(arguments, input, style);
  if (family == Family::encoder_decoder) {
    throw UsageError(arguments.text("model") +
                     " is a translation model; use `heed translate`, or give the start of a translation with --after");
  }
  const TextModel model = load_text_model(arguments);
  const auto& loaded = detail::LoadedTextModel::of(model);
  const inspect::Predicted predicted = predicted_by(loaded.config);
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
          "or if it is a classifier gives the class of the text or of each token. A translation model predicts the "
          "token that follows --after.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              whole_option(),
              encoding_option(),
              pair_option(),
              pair_file_option(),
              after_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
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
