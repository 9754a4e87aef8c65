#include <fmt/core.h>

#include <algorithm>

#include "analysis/alignment/corpus.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "support/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

std::vector<inspect::GoldLinks> read_gold(const Arguments& arguments, const std::vector<TextPair>& pairs) {
  const std::string& file = arguments.text("gold");
  std::vector<std::string> lines = read_lines(file, read_options(arguments));
  drop_blank_surplus(lines, pairs.size());
  if (lines.size() != pairs.size()) {
    throw Error(fmt::format("{} has {} lines but {} has {}; they must match line for line", file, lines.size(),
                            source_file(arguments), pairs.size()));
  }
  const inspect::GoldForm form{arguments.integer("gold-base"), arguments.text("gold-order") == "target-source"};
  std::vector<inspect::GoldLinks> gold;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    try {
      gold.push_back(inspect::parse_gold(lines[i], form, split_words(pairs[i].source).size(),
                                         split_words(pairs[i].target).size()));
    } catch (const Error& error) {
      throw Error(fmt::format("{}, line {}: {}", file, i + 1, error.what()));
    }
  }
  if (std::ranges::all_of(gold, [](const inspect::GoldLinks& links) { return links.sure.empty(); })) {
    throw Error(file + " has no sure link, such as 3-4, to measure against");
  }
  return gold;
}

void run_align(const Arguments& arguments) {
  inspect::AlignOptions options{.layer = pick_from(arguments, "layer", false),
                                .weighting = weighting_from(arguments),
                                .threshold = arguments.number<float>("threshold")};
  if (arguments.has("step")) options.shifted = arguments.text("step") == "input";
  const std::vector<TextPair> pairs = pairs_from(arguments);
  const auto gold = arguments.has("gold") ? read_gold(arguments, pairs) : std::vector<inspect::GoldLinks>();
  family_of(arguments);
  const auto loaded = inspect::load_for_alignment(arguments.text("model"), options, load_options(arguments));
  const ConditionedModel model = conditioned(arguments, ConditionedModel(loaded));

  Progress progress(progress_style(arguments));
  inspect::AlignmentScore score;
  std::size_t done = 0;
  const auto take = [&](const inspect::Links& links) {
    if (stdout_is_terminal()) progress.clear();
    print(inspect::pharaoh_line(links) + "\n");
    flush_output();
    if (!gold.empty()) score.add(links, gold[done++]);
  };
  const auto chosen =
      inspect::align_corpus(model, pairs, options, corpus_listener(arguments, pairs.size(), progress), take);
  progress.clear();
  if (chosen && !arguments.has("quiet")) {
    fmt::print(stderr, "Aligned by --layer {} --step {}, whose links the text supports best.\n",
               chosen->layer ? std::to_string(*chosen->layer) : "mean", chosen->shifted ? "input" : "output");
  }
  if (arguments.has("gold")) {
    fmt::print(stderr, "AER {:.1f}  precision {:.1f}  recall {:.1f}\n", score.error_rate(), score.precision(),
               score.recall());
  }
}

}  // namespace

Command align_command() {
  return {
      .name = "align",
      .summary = "Align the words of sentences and their translations",
      .usage = {"--model MODEL --source FILE --target FILE [OPTIONS]", "--model MODEL --data FILE [OPTIONS]"},
      .description =
          "Prints a line of links for each pair, in Pharaoh form: 2-3 joins source word 2 and target word 3. Words are "
          "separated by whitespace, and counted from 0 without the prefix. A multilingual encoder links words whose "
          "states "
          "are closest in both directions. A translation model links each target word to the source word that it "
          "attends to most.",
      .options = joined(
          {{model_option().required(), source_option(), target_option(), data_option(), columns_option(),
            encoding_option()},
           running_options(),
           {quiet_option("Show no progress, nor the layer and step"),
            text("layer", "N",
                 "A layer or mean (default: the one whose links the text supports best). For an encoder, the number "
                 "of layers below the states (default: two thirds)")
                .offering({"mean"})
                .under("Method"),
            choice("step", {"input", "output"},
                   "Read a target word at the step that takes it in, or at the one that predicts it (default: chosen "
                   "as the layer is)")
                .only_for({Family::encoder_decoder}),
            choice("weights", {"raw", "norm", "rollout"}, "As in attend")
                .by_default("norm")
                .only_for({Family::encoder_decoder}),
            number("threshold", "For an encoder, the probability that a link must pass in both directions", 0, 1)
                .by_default("0.001")
                .only_for({Family::encoder}),
            file("gold", "Print the error rate against these links to stderr; 3-4 is sure, 3p4 or 3?4 possible")
                .under("Scoring"),
            integer("gold-base", "The number that the gold file gives the first word", 0, 1).by_default("0"),
            choice("gold-order", {"source-target", "target-source"}, "Which word a gold link names first")
                .by_default("source-target")}}),
      .examples =
          {
              {"Align any two languages",
               "heed align --model google-bert/bert-base-multilingual-cased --data pairs.txt"},
              {"Align a corpus", "heed align --model en-de --source text.en --target text.de > text.links"},
              {"Score against links that count from 1 and name the German word first",
               "heed align --model en-de --source text.en --target text.de --gold gold.talp --gold-base 1 "
               "--gold-order target-source"},
          },
      .run = run_align,
  };
}

}  // namespace heed::cli
