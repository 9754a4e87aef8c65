#include <fmt/core.h>

#include <algorithm>

#include "analysis/causal/patching.hpp"
#include "analysis/head_profiles.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "prompt_input.hpp"
#include "render/causal/reports.hpp"
#include "render/head_report.hpp"
#include "report_output.hpp"
#include "support/progress.hpp"
#include "text_input.hpp"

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

inspect::Explanation on_prompts(const Arguments& arguments, Family family) {
  const std::vector<PromptRow> rows = prompts_from(arguments, family);
  const ConditionedModel model = load_model_to_explain(arguments);
  std::optional<inspect::Explanation> mean;
  for_each_prompt(arguments, model, rows, [&](const ReadPrompt& read) {
    const inspect::Output output = inspect::output_of(model, read.prompt, read.answer);
    inspect::Explanation own = inspect::direct_shares(model, read.prompt, output);
    if (read.against) inspect::patch_layers(model, read.prompt, *read.against, output, own);
    mean ? mean->include(own) : void(mean = own);
  });
  return *mean;
}

void run_heads(const Arguments& arguments) {
  const bool explains = arguments.has("answer") || arguments.has("prompts");
  for (const char* option : {"versus", "against", "pair", "after", "reply", "metric"})
    if (!explains && arguments.has(option)) throw UsageError(fmt::format("--{} needs --answer", option));
  for (const char* option : {"source", "target", "data", "kind", "no-loss"})
    for (const char* other : {"answer", "prompts"}) arguments.at_most_one_of({option, other});
  ReportOutput output(arguments);
  const Family family = family_of(arguments);
  explains ? output.add(on_prompts(arguments, family)) : output.add(on_corpus(arguments, family));
  output.finish();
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
          "For each head: its entropy, where it tends to look, and how much the loss rises when it is ablated. "
          "That last takes one pass over the text for each head, so a few hundred sentences are a good size.\n"
          "With --answer: the direct logit attribution of each head and feed-forward layer, and with --against the "
          "effect of activation patching on each.",
      .takes_operands = true,
      .options = joined(
          {{
               model_option().required(),
               input_option(),
               whole_option(),
               source_option().only_for({Family::encoder_decoder}),
               target_option().only_for({Family::encoder_decoder}),
               data_option().only_for({Family::encoder_decoder}),
               columns_option(),
               integer("limit",
                       "Use this many texts or pairs from the start (default: all pairs, or a sample of plain text)",
                       1),
               kind_option("Which heads").by_default("all"),
               flag("no-loss", "Do not ablate each head, which is most of the work"),
           },
           reading_options(),
           prompt_options(),
           report_options()}),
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
