#include <fmt/core.h>

#include <algorithm>

#include "analysis/causal/explain.hpp"
#include "commands/attend_output.hpp"
#include "inference/passes.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "support/limits.hpp"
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
  AttendRequest request{kinds_of(family, arguments.optional_text("kind").value_or("all")),
                        {weighting_from(arguments), arguments.has("words"), arguments.has("hide-special")},
                        selection_from(arguments)};
  // A figure shows one kind by default, which is cross-attention where there is any.
  if (is_figure(format) && !arguments.has("kind") && !arguments.has("from")) request.kinds = {request.kinds.back()};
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

Attend attention_maps(const Arguments& arguments, const AttendRequest& request, const SearchOptions& search) {
  const ConditionedModel model = load_model(arguments);
  for (const AttentionKind kind : request.kinds)
    inspect::check_selection(request.selection, kind, model->layers(kind), model->config.heads);
  if (model->translates()) std::ranges::for_each(model->warnings, warn);
  return [model, search, options = options_for(request, arguments), is_page = attend_format(arguments) == "html"](
             const TextOrPair& input, inspect::PageExtras& extras) {
    inference::Prompt prompt = inference::read_or_translate(model, input, search);
    extras.predicted = model->config.predicted();
    // A finished translation has nothing left to predict.
    if (is_page && prompt.target.empty() && !inference::predicted_positions(*model, prompt).empty())
      extras.predictions =
          inference::predict(model, {&prompt, 1}, extras.predicted == Predicted::token_classes ? 1 : 5).front();
    inference::record_attention(model, prompt.input(), options, prompt.described);
    return std::move(prompt.described);
  };
}

Attend gradient_maps(const Arguments& arguments, const SearchOptions& search) {
  inspect::GradientOptions options{.word = arguments.optional_text("from"),
                                   .unfinished = arguments.has("after") || arguments.has("answer")};
  if (arguments.has("answer")) options.answer = {arguments.text("answer"), arguments.optional_text("versus")};
  return [model = load_model_to_explain(arguments), search, options](const TextOrPair& input, auto&) mutable {
    const inference::Prompt prompt = options.unfinished
                                         ? inference::read_prompt(model, input, model->recorded_context())
                                         : inference::read_or_translate(model, input, search);
    Progress progress;
    options.on_progress = [&](double done) { progress.update(done, "gradients"); };
    return inspect::gradient_times_input(model, prompt, options);
  };
}

void run_attend(const Arguments& arguments) {
  // A mistake in these two is told before one in the model's name.
  attend_format(arguments);
  selection_from(arguments);
  const Family family = family_of(arguments);
  const AttendRequest request = request_from(arguments, family);
  AttendOutput output(arguments, request);
  PairedInput input(arguments, second_text_option(arguments, {"after", "target", "pair", "reply"}),
                    operands_for(family));
  const SearchOptions search{.beam = arguments.optional_integer("beam")};
  const Attend attend = request.view.weighting == inspect::Weighting::gradient
                            ? gradient_maps(arguments, search)
                            : attention_maps(arguments, request, search);

  const bool shares_screen = input.is_typed() || output.is_terminal();
  Progress progress(shares_screen ? Progress::Style::silent : Progress::natural_style());
  std::vector<TextOrPair> texts;
  FailedTexts failed;
  std::size_t shown = 0;
  for (std::size_t done = 1; !(texts = input.next()).empty(); ++done) {
    inspect::PageExtras extras;
    AttentionMaps maps;
    try {
      maps = attend(texts.front(), extras);
    } catch (const TextTooLong& error) {
      progress.clear();
      output.add_error(failed.add(done, input.location(), error.what()));
      continue;
    } catch (const Error& error) {
      throw Error(input.location() + ": " + error.what());
    }
    ++shown;
    if (maps.cut_short)
      progress.print(warning_line(input.location() + ": the translation was stopped at the length limit"));
    output.add(maps, extras);
    progress.update(input.fraction_read(), fmt::format("{} sentences", done));
  }
  if (shown > 0 || failed.count() == 0) output.finish();
  failed.finish();
}

}  // namespace

Command attend_command() {
  return {
      .name = "attend",
      .summary = "Show what a model attends to",
      .usage = {"--model MODEL [TEXT... | --input FILE] [OPTIONS]"},
      .description =
          "Draws the attention of a language model or an encoder while it reads each text, or of a translation model "
          "while it translates. With no options it shows the most informative head. Layers and heads "
          "are numbered from 0.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              input_column_option(),
              whole_option().only_for({Family::decoder, Family::encoder}),
              encoding_option(),
              pair_option(),
              pair_file_option(),
              target_text_option(),
              file("target-file", "The same, from a file with a line for each sentence")
                  .only_for({Family::encoder_decoder}),
              chat_option(),
              system_option(),
              reply_option(),
              prefix_option(),
              source_language_option(),
              target_language_option(),
              beam_option().only_for({Family::encoder_decoder}),
              ablate_option(),
              ablate_mean_option(),
              steer_option(),
              precision_option(),
              device_option(),
              kind_option("Which attention of a translation model (default: cross for figures, otherwise all)")
                  .under("What to show"),
              text("layer", "N", "A layer, all or mean (default: the most informative)").offering({"all", "mean"}),
              text("head", "N", "A head, all or mean (default: the most informative, or with --layer the mean)")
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
              {"The most informative map", "heed attend --model en-de \"a dog runs .\""},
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
