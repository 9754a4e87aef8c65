#include <fmt/core.h>

#include <algorithm>

#include "commands/attend_output.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "support/errors.hpp"
#include "support/progress.hpp"

namespace heed::cli {
namespace {

inspect::HeadSelection selection_from(const Arguments& arguments) {
  arguments.at_most_one_of({"overview", "layer"});
  arguments.at_most_one_of({"overview", "head"});
  if (arguments.has("overview")) return {{inspect::How::each}, {inspect::How::each}};
  const inspect::HeadSelection selection{pick_from(arguments, "layer", true), pick_from(arguments, "head", true)};
  if (selection.layer.how == inspect::How::mean && arguments.has("head") && selection.head.how != inspect::How::mean) {
    throw UsageError(
        "--layer mean takes in every head, since heads of different layers are unrelated; leave --head out");
  }
  return selection;
}

bool is_figure(const std::string& format) { return format == "text" || format == "svg"; }

std::vector<AttentionKind> kinds_from(const Arguments& arguments, Family family, std::string_view fallback) {
  return kinds_of(family, arguments.optional_text("kind").value_or(
                              family == Family::encoder_decoder ? std::string(fallback) : "all"));
}

AttendRequest request_from(const Arguments& arguments, Family family) {
  const std::string format = attend_format(arguments);
  AttendRequest request{kinds_from(arguments, family, is_figure(format) ? "cross" : "all"),
                        {weighting_from(arguments), arguments.has("words"), arguments.has("hide-special")},
                        selection_from(arguments)};
  if (!is_figure(format) && format != "html" && (arguments.has("layer") || arguments.has("head"))) {
    warn(format + " output holds every layer and head, whatever --layer and --head say");
  }
  if (format != "text" && arguments.has("numbers")) warn("--numbers changes only the text format");
  return request;
}

/// Records just the layers that will be shown.
AttendOptions options_for(const AttendRequest& request, const Arguments& arguments) {
  const auto shown = is_figure(attend_format(arguments)) ? request.selection.layer.only() : std::nullopt;
  return {.norms = request.view.weighting == inspect::Weighting::norm,
          .layers = [&request, shown](AttentionKind recorded, int layer) {
            return std::ranges::any_of(request.kinds, [&](AttentionKind kind) {
              return inspect::needs_layer(kind, shown, request.view.weighting, recorded, layer);
            });
          }};
}

using Attend = std::function<AttentionMaps(const TextOrPair&)>;

Attend with_translator(const Arguments& arguments, const AttendRequest& request) {
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  for (const AttentionKind kind : request.kinds)
    inspect::check_selection(request.selection, kind, translator.layers(kind), translator.heads());
  AttendOptions options = options_for(request, arguments);
  options.search.beam = arguments.optional_integer("beam");
  return [=](const TextOrPair& input) mutable {
    options.target = input.pair;
    return translator.attention(input.text, options, conditions);
  };
}

Attend with_one_stack(const Arguments& arguments, const AttendRequest& request) {
  const TextModel model = load_text_model(arguments);
  inspect::check_selection(request.selection, model.kind(), model.layers(), model.heads());
  return [model, options = options_for(request, arguments)](const TextOrPair& input) {
    return model.attention(input, options);
  };
}

void run_attend(const Arguments& arguments) {
  attend_format(arguments), selection_from(arguments);  // a mistake in these is told before one in the model's name
  const Family family = family_of(arguments);
  const bool translates = family == Family::encoder_decoder;
  only_for(arguments, family, {Family::encoder_decoder}, {"target", "target-file", "prefix", "beam"});
  only_for(arguments, family, {Family::encoder}, {"pair", "pair-file"});
  only_for(arguments, family, {Family::decoder, Family::encoder}, {"whole"});
  const AttendRequest request = request_from(arguments, family);
  AttendOutput output(arguments, request);
  PairedInput input(arguments, translates ? "target" : "pair", translates ? Operands::by_line : Operands::whole);
  const Attend attend = translates ? with_translator(arguments, request) : with_one_stack(arguments, request);

  const bool shares_screen = input.is_typed() || output.is_terminal();
  Progress progress(shares_screen ? Progress::Style::silent : Progress::natural_style());
  std::vector<TextOrPair> texts;
  for (std::size_t done = 1; !(texts = input.next()).empty(); ++done) {
    const AttentionMaps maps = with_context(input.location(), [&] { return attend(texts.front()); });
    if (maps.cut_short)
      progress.print(warning_line(input.location() + ": the translation was stopped at the length limit"));
    output.add(maps);
    progress.update(input.fraction_read(), fmt::format("{} sentences", done));
  }
  output.finish();
}

}  // namespace

Command attend_command() {
  return {
      .name = "attend",
      .summary = "Show what a model attends to",
      .usage = {"--model MODEL [TEXT... | --input FILE] [OPTIONS]"},
      .description =
          "Draws the attention of a language model or an encoder while it reads each text, or of a translation model "
          "while it translates. With no options that is the head that best tells the tokens apart. Layers and heads "
          "are numbered from 0.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              whole_option(),
              encoding_option(),
              pair_option(),
              pair_file_option(),
              text("target", "TEXT", "Read this translation instead of making one; give one for each sentence")
                  .repeatable(),
              file("target-file", "The same, from a file with a line for each sentence"),
              prefix_option(),
              beam_option(),
              ablate_option(),
              precision_option(),
              kind_option("Which attention of a translation model (default: cross for figures, otherwise all)")
                  .under("What to show"),
              text("layer", "N", "A layer, all or mean (default: the most telling)").offering({"all", "mean"}),
              text("head", "N", "A head, all or mean (default: the most telling, or with --layer the mean)")
                  .offering({"all", "mean"}),
              flag("overview", "Every layer and head, as small maps"),
              weights_option("raw"),
              flag("words", "Merge subwords into words"),
              flag("hide-special",
                   "Leave out special tokens, the prefix and a language model's first token, and rescale each row to "
                   "sum to 1"),
              file("output", "Write to this file, in the format that its extension names")
                  .or_letter('o')
                  .under("Output"),
              choice("format", {"text", "json", "html", "svg", "safetensors"}, "The format, whatever the extension"),
              flag("numbers", "Write each value into its cell, in percent"),
              colour_option(),
          },
      .examples =
          {
              {"The most telling map", "heed attend --model en-de \"a dog runs .\""},
              {"A head of GPT-2", "heed attend --model openai-community/gpt2 --layer 4 --head 11 \"The cat sat\""},
              {"Every head of the encoder", "heed attend --model en-de --kind encoder --overview \"a dog runs .\""},
              {"A figure for a paper", "heed attend --model en-de --layer 2 --words --output dog.svg \"a dog runs .\""},
              {"A page to explore", "heed attend --model en-de --input sentences.txt --output attention.html"},
          },
      .run = run_attend,
  };
}

}  // namespace heed::cli
