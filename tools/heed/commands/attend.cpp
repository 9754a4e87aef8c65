#include <fmt/core.h>

#include <algorithm>

#include "commands/attend_output.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "support/limits.hpp"
#include "support/progress.hpp"
#include "support/utf8.hpp"
#include "text_input.hpp"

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

AttendRequest request_from(const Arguments& arguments) {
  const std::string format = attend_format(arguments);
  AttendRequest request{kinds_named(arguments.optional_text("kind").value_or(is_figure(format) ? "cross" : "all")),
                        {weighting_from(arguments), arguments.has("words"), arguments.has("hide-special")},
                        selection_from(arguments)};
  if (!is_figure(format) && format != "html" && (arguments.has("layer") || arguments.has("head"))) {
    warn(format + " output holds every layer and head, whatever --layer and --head say");
  }
  if (format != "text" && arguments.has("numbers")) warn("--numbers changes only the text format");
  return request;
}

std::optional<std::vector<std::string>> targets_from(const Arguments& arguments) {
  arguments.at_most_one_of({"target", "target-file"});
  if (arguments.has("target-file")) return read_lines(arguments.text("target-file"), read_options(arguments));
  if (!arguments.has("target")) return std::nullopt;
  if (!std::ranges::all_of(arguments.all("target"), is_utf8)) throw UsageError("--target is not UTF-8");
  return arguments.all("target");
}

/// All of the input, which must be as long as the targets but for blank lines at the end of either.
std::vector<std::string> sources_for(std::vector<std::string>& targets, TextInput& input, const Arguments& arguments) {
  std::vector<std::string> sources;
  for (std::string line; input.next(line);) sources.push_back(line);
  drop_blank_surplus(sources, targets.size());
  drop_blank_surplus(targets, sources.size());
  if (sources.size() == targets.size()) return sources;
  if (arguments.has("target")) {
    throw UsageError(fmt::format("there are {} sentences and {} of --target; give one for each, or use --target-file",
                                 sources.size(), targets.size()));
  }
  throw Error(fmt::format("there are {} sentences, but {} has {} lines; they must match line for line", sources.size(),
                          arguments.text("target-file"), targets.size()));
}

void run_attend(const Arguments& arguments) {
  const AttendRequest request = request_from(arguments);
  AttendOutput output(arguments, request);
  TextInput input(arguments);
  auto targets = targets_from(arguments);
  const auto sources = targets ? sources_for(*targets, input, arguments) : std::vector<std::string>();
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  for (const AttentionKind kind : request.kinds)
    inspect::check_selection(request.selection, kind, translator.layers(kind), translator.heads());

  AttendOptions options{.norms = request.view.weighting == inspect::Weighting::norm};
  const auto shown = is_figure(attend_format(arguments)) ? request.selection.layer.only() : std::nullopt;
  options.layers = [&](AttentionKind recorded, int layer) {
    return std::ranges::any_of(request.kinds, [&](AttentionKind kind) {
      return inspect::needs_layer(kind, shown, request.view.weighting, recorded, layer);
    });
  };
  options.search.beam = arguments.optional_integer("beam");
  const bool shares_screen = input.is_typed() || output.is_terminal();
  Progress progress(shares_screen ? Progress::Style::silent : Progress::natural_style());
  if (input.is_typed() && !targets) std::fputs("Type a sentence and press Enter; Ctrl-D ends.\n", stderr);
  std::string line;
  for (std::size_t done = 0; targets ? done < sources.size() : input.next(line); ++done) {
    if (targets) options.target = (*targets)[done];
    try {
      const AttentionMaps maps = translator.attention(targets ? sources[done] : line, options, conditions);
      if (maps.cut_short)
        progress.print(warning_line(input.location(done + 1) + ": the translation was stopped at the length limit"));
      output.add(maps);
    } catch (const PairTooLong& error) {
      throw Error(fmt::format("{}: {}", input.location(done + 1), error.what()));
    }
    progress.update(targets ? static_cast<double>(done + 1) / static_cast<double>(sources.size())
                            : input.fraction_read().value_or(-1),
                    fmt::format("{} sentences", done + 1));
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
          "Translates each sentence and draws its attention. With no options that is the cross-attention head that "
          "best tells the source tokens apart. Layers and heads are numbered from 0.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              encoding_option(),
              text("target", "TEXT", "Read this translation instead of making one; give one for each sentence")
                  .repeatable(),
              file("target-file", "The same, from a file with a line for each sentence"),
              prefix_option(),
              beam_option(),
              ablate_option(),
              precision_option(),
              kind_option("Which attention (default: cross for text and svg, otherwise all)").under("What to show"),
              text("layer", "N", "A layer, all or mean (default: the most telling)").offering({"all", "mean"}),
              text("head", "N", "A head, all or mean (default: the most telling, or with --layer the mean)")
                  .offering({"all", "mean"}),
              flag("overview", "Every layer and head, as small maps"),
              weights_option("raw"),
              flag("words", "Merge subwords into words"),
              flag("hide-special", "Leave out the start, the end and the prefix, and rescale each row to sum to 1"),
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
              {"Every head of the encoder", "heed attend --model en-de --kind encoder --overview \"a dog runs .\""},
              {"A figure for a paper", "heed attend --model en-de --layer 2 --words --output dog.svg \"a dog runs .\""},
              {"A page to explore", "heed attend --model en-de --input sentences.txt --output attention.html"},
          },
      .run = run_attend,
  };
}

}  // namespace heed::cli
