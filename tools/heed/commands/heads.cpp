#include <fmt/core.h>

#include <algorithm>

#include "analysis/explain.hpp"
#include "analysis/head_profiles.hpp"
#include "data/prompts.hpp"
#include "destination.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "parallel_files.hpp"
#include "render/head_report.hpp"
#include "render/svg.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"

namespace heed::cli {
namespace {

inspect::HeadReport on_pairs(const Arguments& arguments, const inspect::HeadOptions& options, Progress& progress) {
  if (arguments.has("input") || !arguments.operands().empty())
    throw UsageError("give either pairs, by --source and --target or --data, or a text with --answer");
  std::vector<TextPair> pairs = pairs_from(arguments, BlankRows::skipped);
  pairs.resize(std::min(pairs.size(), arguments.optional_integer<std::size_t>("limit").value_or(pairs.size())));
  inspect::HeadReport report =
      inspect::profile_heads(load_model(arguments), pairs, corpus_listener(arguments, pairs.size(), progress), options);
  progress.clear();
  if (report.pairs == 0) throw Error(fmt::format("there is no pair that can be used in {}", pair_files(arguments)));
  if (report.pairs < pairs.size())
    warn(fmt::format("skipped {} of {} pairs, as blank on a side or too long", pairs.size() - report.pairs,
                     pairs.size()));
  return report;
}

inspect::HeadReport on_corpus(const Arguments& arguments, Family family) {
  Progress progress(progress_style(arguments));
  const inspect::HeadOptions options{kinds_of(family, arguments.text("kind")), !arguments.has("no-loss"),
                                     arguments.has("limit"), warn,
                                     [&](double done, std::string_view status) { progress.update(done, status); }};
  if (names_pairs(arguments)) return on_pairs(arguments, options, progress);
  TextInput input(arguments, Operands::whole);
  const auto next = [&, line = std::size_t{0}](std::string& text, std::string& place) mutable {
    ++line;
    if (line > arguments.optional_integer<std::size_t>("limit").value_or(line) || !input.next(text)) return false;
    place = input.location(line);
    return true;
  };
  return inspect::profile_heads(load_model(arguments), next, options);
}

std::vector<PromptRow> prompts_from(const Arguments& arguments, Family family) {
  const std::string second = second_text_name(family);
  if (arguments.has("prompts")) {
    for (const char* option : {"input", "columns", "answer", "versus", "against", "pair", "after"})
      arguments.at_most_one_of({"prompts", option});
    if (!arguments.operands().empty())
      throw UsageError("give the text either on the command line or by --prompts, not both");
    return read_prompts(arguments.text("prompts"), second, read_options(arguments));
  }
  PairedInput input(arguments, second, Operands::whole);
  std::vector<PromptRow> rows;
  for (std::vector<TextOrPair> texts; !(texts = input.next()).empty();) {
    if (texts[0].text.empty()) continue;
    rows.push_back({input.location(), texts[0].text, texts[0].pair, arguments.text("answer"),
                    arguments.optional_text("versus"), arguments.optional_text("against")});
  }
  return rows;
}

inspect::Explanation on_prompts(const Arguments& arguments, Family family) {
  std::vector<PromptRow> rows = prompts_from(arguments, family);
  rows.resize(std::min(rows.size(), arguments.optional_integer<std::size_t>("limit").value_or(rows.size())));
  const ConditionedModel model = load_model_to_explain(arguments);
  Progress progress(progress_style(arguments));
  std::optional<inspect::Explanation> mean;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    progress.update(static_cast<double>(i) / static_cast<double>(rows.size()), fmt::format("{} prompts", i));
    const PromptRow& row = rows[i];
    const auto explain = [&] {
      const auto read = [&](const std::string& text) {
        return inference::read_prompt(model, {text, row.second}, model->recorded_context());
      };
      const inference::Prompt prompt = read(row.text);
      const inspect::Output output = inspect::output_of(model, prompt, {row.answer, row.versus});
      inspect::Explanation own = inspect::direct_shares(model, prompt, output);
      if (row.against) inspect::patch_heads(model, prompt, read(*row.against), output, own);
      return own;
    };
    const inspect::Explanation own = rows.size() > 1 ? with_context(row.place, explain) : explain();
    mean ? mean->include(own) : void(mean = own);
  }
  if (!mean) throw Error("there is no prompt; pass TEXT, --input or --prompts");
  return *mean;
}

void run_heads(const Arguments& arguments) {
  const std::string format = output_format(arguments, {"json", "svg", "png", "pdf"});
  const bool explains = arguments.has("answer") || arguments.has("prompts");
  for (const char* option : {"versus", "against", "pair", "after"})
    if (!explains && arguments.has(option)) throw UsageError(fmt::format("--{} needs --answer", option));
  for (const char* option : {"source", "target", "data", "kind", "no-loss"})
    for (const char* other : {"answer", "prompts"}) arguments.at_most_one_of({option, other});
  const Family family = family_of(arguments);
  Destination destination(arguments);
  if ((format == "png" || format == "pdf") && destination.is_terminal())
    throw UsageError(fmt::format("--format {} needs --output FILE", format));
  const auto write = [&](const auto& report) {
    inspect::SvgSheet sheet({.dark = arguments.optional_text("theme") == "dark"});
    if (is_picture(format)) sheet.add(inspect::grids_of(report));
    destination.write(
        is_picture(format) ? sheet.file(format)
        : format == "json"
            ? inspect::report_json(report)
            : inspect::draw_report(report, {terminal_width(), colours_for(arguments, destination.is_terminal())}));
    destination.commit();
  };
  explains ? write(on_prompts(arguments, family)) : write(on_corpus(arguments, family));
}

}  // namespace

Command heads_command() {
  return {
      .name = "heads",
      .summary = "Report what each attention head does, or adds to a prediction",
      .usage = {"--model MODEL [TEXT... | --input FILE] [OPTIONS]",
                "--model MODEL --source FILE --target FILE [OPTIONS]", "--model MODEL TEXT --answer TOKEN [OPTIONS]",
                "--model MODEL --prompts FILE [OPTIONS]"},
      .description =
          "For each head: its entropy, where it tends to look, and how much the loss rises when it is switched off. "
          "That last takes one pass over the text for each head, so a few hundred sentences are a good size.\n"
          "With an answer: what each head and feed-forward layer adds to its logit directly, and how the logit changes "
          "when a head's output is taken from another text.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              input_option(),
              whole_option(),
              source_option().only_for({Family::encoder_decoder}),
              target_option().only_for({Family::encoder_decoder}),
              data_option().only_for({Family::encoder_decoder}),
              columns_option(),
              integer("limit",
                      "Use this many texts or pairs from the start (default: all pairs, or a sample of plain text)", 1),
              kind_option("Which heads").by_default("all"),
              flag("no-loss", "Do not switch each head off, which is most of the work"),
              encoding_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
              device_option(),
              answer_option("Explain the logit of this token or class; id:N names a token by its id")
                  .under("One prediction"),
              versus_option(),
              text("against", "TEXT", "Patch each head in turn from this text, which has as many tokens"),
              pair_option(),
              after_option(),
              file("prompts",
                   "Take the mean over a table or JSON with the columns: text, answer, and "
                   "perhaps versus, against, pair or after"),
              file("output", "Write to this file, in the format that its extension names")
                  .or_letter('o')
                  .under("Output"),
              choice("format", {"text", "json", "svg", "png", "pdf"}, "Tables, one JSON object, or grids as a figure"),
              theme_option(),
              colour_option(),
              quiet_option(),
          },
      .examples =
          {
              {"Name the heads of a language model",
               "heed heads --model openai-community/gpt2 --input text.txt --no-loss"},
              {"Which heads choose a word",
               "heed heads --model openai-community/gpt2 \"Tom met Ann. Tom waved at\" --answer Ann --versus Tom"},
              {"Every head of a translation model",
               "heed heads --model en-de --source valid.en --target valid.de --limit 200"},
              {"Then translate without one", "heed translate --model en-de --ablate cross:2:1 \"a dog runs .\""},
          },
      .run = run_heads,
  };
}

}  // namespace heed::cli
