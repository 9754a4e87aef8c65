#include <fmt/core.h>

#include <algorithm>

#include "corpus_attention.hpp"
#include "inspect/alignment.hpp"
#include "inspect_options.hpp"
#include "model_options.hpp"
#include "output.hpp"
#include "text/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

std::vector<GoldLinks> read_gold(const Arguments& arguments, const std::vector<TextPair>& pairs) {
  const std::string& file = arguments.text("gold");
  const std::vector<std::string> lines = read_lines(file, read_options(arguments));
  if (lines.size() != pairs.size()) {
    throw Error(fmt::format("{} has {} lines but {} has {}; they must match line for line", file, lines.size(),
                            arguments.text("source"), pairs.size()));
  }
  const GoldForm form{arguments.integer("gold-base"), arguments.text("gold-order") == "target-source"};
  std::vector<GoldLinks> gold;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    try {
      gold.push_back(parse_gold(lines[i], form, split_words(pairs[i].source).size(), split_words(pairs[i].target).size()));
    } catch (const Error& error) {
      throw Error(fmt::format("{}, line {}: {}", file, i + 1, error.what()));
    }
  }
  if (std::ranges::all_of(gold, [](const GoldLinks& links) { return links.sure.empty(); })) {
    throw Error(file + " has no sure link, such as 3-4, to measure against");
  }
  return gold;
}

/// Prints and scores the pairs' links. While the layer is open it holds them back, as the sample to choose it on.
class LinkPrinter {
 public:
  LinkPrinter(Pick layer, std::vector<GoldLinks> gold) : layer_(layer), gold_(std::move(gold)) {}

  void add(PairLinks pair) {
    waiting_.push_back(std::move(pair));
    if (layer_.how != Pick::How::automatic || waiting_.size() == layer_sample_size) flush();
  }

  void flush() {
    if (layer_.how == Pick::How::automatic) layer_ = {Pick::How::one, choose_layer(waiting_)};
    for (const PairLinks& pair : waiting_) {
      const Links& links = layer_.how == Pick::How::mean ? pair.by_mean : pair.by_layer[layer_.index];
      print(pharaoh_line(links) + "\n");
      if (!gold_.empty()) score_.add(links, gold_[printed_]);
      ++printed_;
    }
    waiting_.clear();
    flush_output();
  }

  const Pick& layer() const { return layer_; }
  const AlignmentScore& score() const { return score_; }

 private:
  Pick layer_;
  std::vector<GoldLinks> gold_;
  std::vector<PairLinks> waiting_;
  std::size_t printed_ = 0;
  AlignmentScore score_;
};

void run(const Arguments& arguments) {
  const Pick layer = pick_from(arguments, "layer", false);
  const AlignmentMethod method{weighting_from(arguments), !arguments.has("no-shift")};
  const std::vector<TextPair> pairs = pairs_from(arguments);
  LinkPrinter printer(layer, arguments.has("gold") ? read_gold(arguments, pairs) : std::vector<GoldLinks>());
  const Translator translator = load_translator(arguments);
  const int layers = translator.layers(AttentionKind::cross);
  check_selection({layer, {}}, AttentionKind::cross, layers, translator.heads());

  for_each_attention(arguments, translator, pairs, [&](const std::optional<AttentionMaps>& maps) {
    printer.add(maps ? link_words(*maps, method) : PairLinks{"", "", std::vector<Links>(layers), {}});
  });
  printer.flush();
  if (layer.how == Pick::How::automatic && !pairs.empty() && !arguments.has("quiet")) {
    fmt::print(stderr, "Aligned by layer {}, whose links the text supports best.\n", printer.layer().index);
  }
  if (arguments.has("gold")) {
    const AlignmentScore& score = printer.score();
    fmt::print(stderr, "AER {:.1f}  precision {:.1f}  recall {:.1f}\n", score.error_rate(), score.precision(), score.recall());
  }
}

}  // namespace

Command align_command() {
  return {
      .name = "align",
      .summary = "Align the words of sentences and their translations",
      .usage = {"--model MODEL --source FILE --target FILE [OPTIONS]"},
      .description =
          "Prints a line of links for each pair, in Pharaoh form: 2-3 joins source word 2 and target word 3. Words are "
          "what white space parts, counted from 0, without the prefix. Each target word is linked to the source word "
          "that it attends to most.",
      .options =
          {
              model_option().required(),
              source_option(),
              target_option(),
              encoding_option(),
              prefix_option(),
              precision_option(),
              flag("quiet", "Show no progress, nor the layer").or_letter('q'),
              text("layer", "N", "A layer or mean (default: the one whose links the text supports best)").under("Method"),
              weights_option("norm"),
              flag("no-shift", "Read a target word at the step that predicts it, not the one that takes it in"),
              file("gold", "Print the error rate against these links to stderr; 3-4 is sure, 3p4 or 3?4 possible").under("Scoring"),
              integer("gold-base", "The number that the gold file gives the first word", 0, 1).by_default("0"),
              choice("gold-order", {"source-target", "target-source"}, "Which word a gold link names first").by_default("source-target"),
          },
      .examples =
          {
              {"Align a corpus", "heed align --model en-de --source text.en --target text.de > text.links"},
              {"Score against links that count from 1 and name the German word first",
               "heed align --model en-de --source text.en --target text.de --gold gold.talp --gold-base 1 "
               "--gold-order target-source"},
          },
      .run = run,
  };
}

}  // namespace heed::cli
