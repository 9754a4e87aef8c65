#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "commands/corpus_attention.hpp"
#include "commands/probing.hpp"
#include "destination.hpp"
#include "render/head_report.hpp"
#include "render/svg.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "paired_input.hpp"
#include "parallel_files.hpp"
#include "analysis/probing/text_heads.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"
#include "data/prompts.hpp"

namespace heed::cli {
namespace {

struct Corpus {
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  std::size_t target_tokens = 0;
};

double loss_of(const Corpus& corpus, const Translator& translator, const Conditions& conditions) {
  double total = 0;
  for (const PairScore& score : translator.score(corpus.sources, corpus.targets, conditions))
    total -= score.log_probability;
  if (!std::isfinite(total)) throw Error("the loss is not a number; the model's weights are damaged");
  return total / static_cast<double>(corpus.target_tokens);
}

void measure_losses(inspect::HeadReport& report, const Corpus& corpus, const Translator& translator,
                    const Arguments& arguments) {
  Conditions conditions = conditions_from(arguments, translator);
  const double loss = report.loss.emplace(loss_of(corpus, translator, conditions));
  if (arguments.has("no-loss")) return;
  Progress progress(progress_style(arguments));
  for (std::size_t i = 0; i < report.heads.size(); ++i) {
    inspect::HeadProfile& head = report.heads[i];
    progress.update(static_cast<double>(i) / static_cast<double>(report.heads.size()), "without " + name_of(head.id));
    conditions.ablated.push_back(head.id);
    head.loss_rise = loss_of(corpus, translator, conditions) - loss;
    conditions.ablated.pop_back();
  }
}

inspect::HeadReport on_pairs(const Arguments& arguments) {
  std::vector<TextPair> pairs = pairs_from(arguments);
  pairs.resize(std::min(pairs.size(), arguments.optional_integer<std::size_t>("limit").value_or(pairs.size())));
  const Translator translator = load_translator(arguments);

  inspect::HeadStatistics statistics;
  Corpus corpus;
  for_each_attention(arguments, translator, pairs, {.norms = true}, [&](const std::optional<AttentionMaps>& maps) {
    if (!maps) return;
    statistics.add(*maps);
    corpus.sources.push_back(maps->source_text);
    corpus.targets.push_back(maps->target_text);
    corpus.target_tokens += maps->target.size();
  });
  const std::size_t used = corpus.sources.size();
  if (used == 0) {
    throw Error(fmt::format("there is no pair that can be used in {}", pair_files(arguments)));
  }
  if (used < pairs.size())
    warn(fmt::format("skipped {} of {} pairs, as blank on a side or too long", pairs.size() - used, pairs.size()));

  inspect::HeadReport report{used, corpus.target_tokens, 0, statistics.profiles()};
  const std::vector<AttentionKind> kinds = kinds_of(Family::encoder_decoder, arguments.text("kind"));
  std::erase_if(report.heads,
                [&](const inspect::HeadProfile& head) { return std::ranges::count(kinds, head.id.kind) == 0; });
  measure_losses(report, corpus, translator, arguments);
  return report;
}

inspect::HeadReport on_text(const Arguments& arguments, Family family) {
  kinds_of(family, arguments.text("kind"));
  TextInput input(arguments, Operands::whole);
  const TextModel model = load_text_model(arguments);
  Progress progress(progress_style(arguments));
  const auto next = [&, line = std::size_t{0}](std::string& text, std::string& place) mutable {
    place = input.location(++line);
    return line <= arguments.optional_integer<std::size_t>("limit").value_or(line) && input.next(text);
  };
  return probing::profile_heads(model, next,
                                {!arguments.has("no-loss"), arguments.has("limit"), warn,
                                 [&](double done, std::string_view status) { progress.update(done, status); }});
}

std::vector<PromptRow> prompts_from(const Arguments& arguments, Family family) {
  const std::string second = second_text_option(arguments, family);
  if (arguments.has("prompts")) {
    for (const char* option : {"input", "answer", "versus", "against", "pair", "after"})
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
  const auto model = load_probed_model(arguments);
  Progress progress(progress_style(arguments));
  std::optional<inspect::Explanation> mean;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    progress.update(static_cast<double>(i) / static_cast<double>(rows.size()), fmt::format("{} prompts", i));
    const PromptRow& row = rows[i];
    const auto explain = [&] {
      const probing::Prompt prompt = model->prompt({row.text, row.second});
      const probing::Output output = output_of(*model, prompt, row.answer, row.versus);
      inspect::Explanation own = probing::direct_shares(*model, prompt, output);
      if (row.against) probing::patch_heads(*model, prompt, model->prompt({*row.against, row.second}), output, own);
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
  for (const char* option : {"source", "target", "data", "columns", "kind", "no-loss"})
    for (const char* other : {"answer", "prompts"}) arguments.at_most_one_of({option, other});
  const Family family = family_of(arguments);
  only_for(arguments, family, {Family::encoder_decoder}, {"source", "target", "data", "columns", "prefix"});
  if (family == Family::encoder_decoder && !explains && (arguments.has("input") || !arguments.operands().empty()))
    throw UsageError("for a translation model give --source and --target, or --data; or a text with --answer");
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
  if (explains) return write(on_prompts(arguments, family));
  write(family == Family::encoder_decoder ? on_pairs(arguments) : on_text(arguments, family));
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
              source_option(),
              target_option(),
              data_option(),
              columns_option(),
              integer("limit",
                      "Use this many texts or pairs from the start (default: all pairs, or a sample of plain text)", 1),
              kind_option("Which heads").by_default("all"),
              flag("no-loss", "Do not switch each head off, which is most of the work"),
              encoding_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
              answer_option("Explain the logit of this token or class; id:N names a token by its id")
                  .under("One prediction"),
              versus_option(),
              text("against", "TEXT", "Patch each head in turn from this text, which has as many tokens"),
              pair_option(),
              after_option(),
              file("prompts",
                   "Take the mean over a table with tabs, whose first line names the columns: text, answer, and "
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
