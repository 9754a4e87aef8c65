#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "commands/corpus_attention.hpp"
#include "inspect/render/head_report.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"
#include "text_input.hpp"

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
  report.loss = loss_of(corpus, translator, conditions);
  if (arguments.has("no-loss")) return;
  Progress progress(progress_style(arguments));
  for (std::size_t i = 0; i < report.heads.size(); ++i) {
    inspect::HeadProfile& head = report.heads[i];
    progress.update(static_cast<double>(i) / static_cast<double>(report.heads.size()), "without " + name_of(head.id));
    conditions.ablated = {head.id};
    head.loss_rise = loss_of(corpus, translator, conditions) - report.loss;
  }
}

void run_heads(const Arguments& arguments) {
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
  print(arguments.text("format") == "json" ? inspect::head_json(report)
                                           : inspect::head_tables(report, terminal_width()));
}

}  // namespace

Command heads_command() {
  return {
      .name = "heads",
      .summary = "Report what each attention head does, and how much it matters",
      .usage = {"--model MODEL --source FILE --target FILE [OPTIONS]", "--model MODEL --data FILE [OPTIONS]"},
      .description =
          "For each head: its entropy, where it tends to look, and how much the loss rises when it is switched off. "
          "That last takes one pass over the pairs for each head, so a few hundred pairs are a good size.",
      .options =
          {
              model_option().required(),
              source_option(),
              target_option(),
              data_option(),
              columns_option(),
              integer("limit", "Use only this many pairs from the start", 1),
              kind_option("Which heads").by_default("all"),
              flag("no-loss", "Do not switch each head off, which is most of the work"),
              choice("format", {"text", "json"}, "Tables, or one JSON object").by_default("text"),
              encoding_option(),
              prefix_option(),
              precision_option(),
              quiet_option(),
          },
      .examples =
          {
              {"Every head", "heed heads --model en-de --source valid.en --target valid.de --limit 200"},
              {"Then translate without one", "heed translate --model en-de --ablate cross:2:1 \"a dog runs .\""},
          },
      .run = run_heads,
  };
}

}  // namespace heed::cli
