#include <fmt/core.h>

#include <algorithm>

#include "commands/attend_output.hpp"
#include "commands/probing.hpp"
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

bool is_figure(const std::string& format) { return format == "text" || is_picture(format); }

AttendRequest request_from(const Arguments& arguments, Family family) {
  const std::string format = attend_format(arguments);
  const bool shows_cross = family == Family::encoder_decoder && is_figure(format) && !arguments.has("from");
  AttendRequest request{kinds_of(family, arguments.optional_text("kind").value_or(shows_cross ? "cross" : "all")),
                        {weighting_from(arguments), arguments.has("words"), arguments.has("hide-special")},
                        selection_from(arguments)};
  const auto refuse = [&](std::initializer_list<std::string_view> options, std::string_view why) {
    for (const std::string_view option : options)
      if (arguments.has(option)) throw UsageError(fmt::format("--{} {}", option, why));
  };
  if (request.view.weighting == inspect::Weighting::gradient) {
    refuse({"layer", "head", "overview", "kind", "to"},
           "does not go with --weights gradient, which is one map for the whole model");
    arguments.at_most_one_of({"answer", "from"});
    for (const char* whole : {"target", "target-file"})
      if (arguments.has(whole))
        refuse({"answer", "after"}, "does not go with a whole translation; give its start with --after");
    if (!arguments.has("answer")) refuse({"versus"}, "needs --answer");
    request.kinds = {AttentionKind::cross};
  } else {
    refuse({"answer", "versus", "after"}, "needs --weights gradient");
    if (arguments.has("from") != arguments.has("to")) throw UsageError("--from and --to go together");
    if (arguments.has("from")) {
      refuse({"head", "overview"}, "does not go with --from and --to, which choose the head");
      request.link = {arguments.text("from"), arguments.text("to")};
    }
  }
  if (!is_picture(format) && format != "html" && (arguments.has("view") || arguments.has("theme")))
    warn("--view and --theme change only svg, png, pdf and html");
  if (!is_figure(format) && format != "html" && (arguments.has("layer") || arguments.has("head"))) {
    warn(format + " output holds every layer and head, whatever --layer and --head say");
  }
  if (format != "text" && arguments.has("numbers")) warn("--numbers changes only the text format");
  return request;
}

/// Records just the layers that will be shown. A page can switch to any weighting, so it needs all.
AttendOptions options_for(const AttendRequest& request, const Arguments& arguments) {
  const bool is_page = attend_format(arguments) == "html";
  const auto shown = is_figure(attend_format(arguments)) ? request.selection.layer.only() : std::nullopt;
  const inspect::Weighting weighting = is_page ? inspect::Weighting::rollout : request.view.weighting;
  return {.norms = is_page || weighting == inspect::Weighting::norm,
          .layers = [&request, shown, weighting](AttentionKind recorded, int layer) {
            return std::ranges::any_of(request.kinds, [&](AttentionKind kind) {
              return inspect::needs_layer(kind, shown, weighting, recorded, layer);
            });
          }};
}

using Attend = std::function<AttentionMaps(const TextOrPair&, inspect::PageExtras&)>;

Attend with_translator(const Arguments& arguments, const AttendRequest& request) {
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  for (const AttentionKind kind : request.kinds)
    inspect::check_selection(request.selection, kind, translator.layers(kind), translator.heads());
  AttendOptions options = options_for(request, arguments);
  options.search.beam = arguments.optional_integer("beam");
  return [=](const TextOrPair& input, auto&) mutable {
    options.target = input.pair;
    return translator.attention(input.text, options, conditions);
  };
}

Attend with_one_stack(const Arguments& arguments, const AttendRequest& request) {
  const TextModel model = load_text_model(arguments);
  inspect::check_selection(request.selection, model.kind(), model.layers(), model.heads());
  return [model, options = options_for(request, arguments), is_page = attend_format(arguments) == "html"](
             const TextOrPair& input, inspect::PageExtras& extras) {
    AttentionMaps maps = model.attention(input, options);
    const auto& loaded = detail::LoadedTextModel::of(model);
    extras.predicted = predicted_by(loaded.config);
    const bool has_mask =
        std::ranges::count(maps.source, loaded.tokenizer->named().mask.value_or(-1), &AttendedToken::id) > 0;
    const bool predicts =
        loaded.decoder ||
        (extras.predicted == inspect::Predicted::masks ? has_mask : loaded.config.head != EncoderHead::none);
    if (is_page && predicts)
      extras.predictions = model.predict(input, extras.predicted == inspect::Predicted::token_classes ? 1 : 5);
    return maps;
  };
}

Attend with_gradients(const Arguments& arguments, const AttendRequest& request, Family family) {
  const bool whole = family == Family::encoder_decoder && !arguments.has("after") && !arguments.has("answer");
  const bool translates = whole && !arguments.has("target") && !arguments.has("target-file");
  return [&arguments, whole, translate = translates ? with_translator(arguments, request) : Attend(),
          model = load_probed_model(arguments)](TextOrPair input, inspect::PageExtras& extras) {
    const AttentionMaps own = translate ? translate(input, extras) : AttentionMaps();
    if (translate) input.pair = own.target_text;
    AttentionMaps maps = gradient_maps(*model, input, whole, arguments);
    maps.cut_short = own.cut_short;
    return maps;
  };
}

void run_attend(const Arguments& arguments) {
  attend_format(arguments), selection_from(arguments);  // a mistake in these is told before one in the model's name
  const Family family = family_of(arguments);
  const bool translates = family == Family::encoder_decoder;
  only_for(arguments, family, {Family::encoder_decoder}, {"target", "target-file", "beam"});
  only_for(arguments, family, {Family::decoder, Family::encoder}, {"whole"});
  const std::string second = second_text_option(arguments, family);
  const AttendRequest request = request_from(arguments, family);
  AttendOutput output(arguments, request);
  PairedInput input(arguments, translates && !arguments.has("after") ? "target" : second,
                    translates ? Operands::by_line : Operands::whole);
  const Attend attend = request.view.weighting == inspect::Weighting::gradient
                            ? with_gradients(arguments, request, family)
                        : translates ? with_translator(arguments, request)
                                     : with_one_stack(arguments, request);

  const bool shares_screen = input.is_typed() || output.is_terminal();
  Progress progress(shares_screen ? Progress::Style::silent : Progress::natural_style());
  std::vector<TextOrPair> texts;
  for (std::size_t done = 1; !(texts = input.next()).empty(); ++done) {
    inspect::PageExtras extras;
    const AttentionMaps maps = with_context(input.location(), [&] { return attend(texts.front(), extras); });
    if (maps.cut_short)
      progress.print(warning_line(input.location() + ": the translation was stopped at the length limit"));
    output.add(maps, extras);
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
              text("from", "WORD",
                   "Rank the heads by their weight from this word, and show the best; it#2 is the second \"it\". With "
                   "--weights gradient, the output to explain"),
              text("to", "WORD", "The word that it attends to"),
              choice("weights", {"raw", "norm", "rollout", "gradient"},
                     "As the model used them; scaled by the norm of what each key contributes; traced through the "
                     "layers; or in their place each token's gradient times input")
                  .by_default("raw"),
              answer_option("With --weights gradient, explain just the logit of this token or class"),
              versus_option(),
              after_option(),
              flag("words", "Merge subwords into words"),
              flag("hide-special",
                   "Leave out special tokens, the prefix and a language model's first token, and rescale each row to "
                   "sum to 1"),
              file("output", "Write to this file, in the format that its extension names")
                  .or_letter('o')
                  .under("Output"),
              choice("format", {"text", "json", "html", "svg", "png", "pdf", "safetensors"},
                     "The format, whatever the extension"),
              choice("view", {"map", "lines"}, "Of a figure: a heat map, or lines from token to token")
                  .by_default("map"),
              theme_option(),
              flag("numbers", "Write each value into its cell, in percent"),
              colour_option(),
          },
      .examples =
          {
              {"The most telling map", "heed attend --model en-de \"a dog runs .\""},
              {"A head of GPT-2", "heed attend --model openai-community/gpt2 --layer 4 --head 11 \"The cat sat\""},
              {"The head that links two words",
               "heed attend --model google-bert/bert-base-uncased --from it --to dog \"The dog ran, as it was late.\""},
              {"Every head of the encoder", "heed attend --model en-de --kind encoder --overview \"a dog runs .\""},
              {"A figure for a paper", "heed attend --model en-de --layer 2 --words --output dog.svg \"a dog runs .\""},
              {"A page to explore", "heed attend --model en-de --input sentences.txt --output attention.html"},
          },
      .run = run_attend,
  };
}

}  // namespace heed::cli
