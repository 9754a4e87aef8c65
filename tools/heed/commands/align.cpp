#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "commands/corpus_attention.hpp"
#include "analysis/alignment.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "analysis/probing/state_alignment.hpp"
#include "store/model_folder.hpp"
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

/// Those that `--layer` and `--step` leave to choose from.
std::vector<inspect::Aligner> aligners_from(const Arguments& arguments, const inspect::Pick& layer,
                                            const Translator& translator) {
  const int layers = translator.layers(AttentionKind::cross);
  inspect::check_selection({layer, {}}, AttentionKind::cross, layers, translator.heads());
  std::vector<inspect::Aligner> aligners = inspect::every_aligner(layers);
  if (layer.how == inspect::How::one) aligners = {{layer.index, true}, {layer.index, false}};
  if (layer.how == inspect::How::mean) aligners = {{.shifted = true}, {.shifted = false}};
  if (const auto step = arguments.optional_text("step")) {
    std::erase_if(aligners, [&](const inspect::Aligner& aligner) { return aligner.shifted != (step == "input"); });
  }
  return aligners;
}

/// Prints and scores the pairs' links. Until the aligner is chosen it holds them back, as the sample to choose it on.
class LinkPrinter {
 public:
  LinkPrinter(std::size_t aligners, std::vector<inspect::GoldLinks> gold)
      : gold_(std::move(gold)), is_chosen_(aligners == 1) {}

  void add(inspect::PairLinks pair) {
    waiting_.push_back(std::move(pair));
    if (is_chosen_ || waiting_.size() == inspect::aligner_sample_size) flush();
  }

  void flush() {
    if (!std::exchange(is_chosen_, true)) aligner_ = inspect::choose_aligner(waiting_);
    for (const inspect::PairLinks& pair : waiting_) {
      print(inspect::pharaoh_line(pair.by_aligner[aligner_]) + "\n");
      if (!gold_.empty()) score_.add(pair.by_aligner[aligner_], gold_[printed_]);
      ++printed_;
    }
    waiting_.clear();
    flush_output();
  }

  std::size_t aligner() const { return aligner_; }
  const inspect::AlignmentScore& score() const { return score_; }

 private:
  std::vector<inspect::GoldLinks> gold_;
  bool is_chosen_;
  std::size_t aligner_ = 0;
  std::vector<inspect::PairLinks> waiting_;
  std::size_t printed_ = 0;
  inspect::AlignmentScore score_;
};

inspect::AlignmentScore align_by_states(const Arguments& arguments, const inspect::Pick& layer,
                                        std::span<const TextPair> pairs, std::vector<inspect::GoldLinks> gold) {
  if (layer.how == inspect::How::mean)
    throw UsageError("an encoder's links come from one layer; give --layer a number");
  const StoredModel model = open_model(arguments.text("model"));
  require_family(model.config, {Family::encoder}, arguments.text("model"));
  const probing::StateAligner aligner(model, layer.only(), load_options(arguments),
                                      ablated_heads(arguments, model.config.heads));
  LinkPrinter printer(1, std::move(gold));
  Progress progress(progress_style(arguments));
  constexpr std::size_t window = 512;
  for (std::size_t done = 0; done < pairs.size(); done += window) {
    progress.update(static_cast<double>(done) / static_cast<double>(pairs.size()), fmt::format("{} pairs", done));
    const auto links = aligner.align(
        pairs.subspan(done, std::min(window, pairs.size() - done)), arguments.number<float>("threshold"),
        [&](const TextPair& pair, const std::string& why) {
          progress.print(
              warning_line(fmt::format("{}, line {} is skipped: {}", source_file(arguments), pair.line, why)));
        });
    if (stdout_is_terminal()) progress.clear();
    for (const inspect::Links& own : links) printer.add({"", "", {own}, {}});
  }
  return printer.score();
}

inspect::AlignmentScore align_by_attention(const Arguments& arguments, const inspect::Pick& layer,
                                           std::span<const TextPair> pairs, std::vector<inspect::GoldLinks> gold) {
  const inspect::Weighting weighting = weighting_from(arguments);
  const Translator translator = load_translator(arguments);
  const std::vector<inspect::Aligner> aligners = aligners_from(arguments, layer, translator);

  const inspect::PairLinks blank{"", "", std::vector<inspect::Links>(aligners.size()),
                                 std::vector<double>(aligners.size())};
  LinkPrinter printer(aligners.size(), std::move(gold));
  const AttendOptions options{.norms = weighting == inspect::Weighting::norm,
                              .layers = [&](AttentionKind kind, int index) {
                                return inspect::needs_layer(AttentionKind::cross, layer.only(), weighting, kind, index);
                              }};
  for_each_attention(arguments, translator, pairs, options, [&](const std::optional<AttentionMaps>& maps) {
    printer.add(maps ? inspect::link_words(*maps, weighting, aligners) : blank);
  });
  printer.flush();
  if (aligners.size() > 1 && !pairs.empty() && !arguments.has("quiet")) {
    const inspect::Aligner& chosen = aligners[printer.aligner()];
    fmt::print(stderr, "Aligned by --layer {} --step {}, whose links the text supports best.\n",
               chosen.layer ? std::to_string(*chosen.layer) : "mean", chosen.shifted ? "input" : "output");
  }
  return printer.score();
}

void run_align(const Arguments& arguments) {
  const inspect::Pick layer = pick_from(arguments, "layer", false);
  const std::vector<TextPair> pairs = pairs_from(arguments);
  std::vector<inspect::GoldLinks> gold =
      arguments.has("gold") ? read_gold(arguments, pairs) : std::vector<inspect::GoldLinks>();
  const Family family = family_of(arguments);
  if (family == Family::decoder)
    throw UsageError(arguments.text("model") +
                     " is a language model; align with a multilingual encoder or a translation model");
  only_for(arguments, family, {Family::encoder_decoder}, {"step", "weights", "prefix"});
  only_for(arguments, family, {Family::encoder}, {"threshold"});
  const inspect::AlignmentScore score = (family == Family::encoder_decoder ? align_by_attention : align_by_states)(
      arguments, layer, pairs, std::move(gold));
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
          "what white space parts, counted from 0, without the prefix. A multilingual encoder links words whose states "
          "are closest in both directions. A translation model links each target word to the source word that it "
          "attends to most.",
      .options =
          {
              model_option().required(),
              source_option(),
              target_option(),
              data_option(),
              columns_option(),
              encoding_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
              quiet_option("Show no progress, nor the layer and step"),
              text("layer", "N",
                   "A layer or mean (default: the one whose links the text supports best). For an encoder, the number "
                   "of layers below the states (default: two thirds)")
                  .offering({"mean"})
                  .under("Method"),
              choice("step", {"input", "output"},
                     "Read a target word at the step that takes it in, or at the one that predicts it (default: chosen "
                     "as the layer is)"),
              choice("weights", {"raw", "norm", "rollout"}, "As in attend").by_default("norm"),
              number("threshold", "For an encoder, the probability that a link must pass in both directions", 0, 1)
                  .by_default("0.001"),
              file("gold", "Print the error rate against these links to stderr; 3-4 is sure, 3p4 or 3?4 possible")
                  .under("Scoring"),
              integer("gold-base", "The number that the gold file gives the first word", 0, 1).by_default("0"),
              choice("gold-order", {"source-target", "target-source"}, "Which word a gold link names first")
                  .by_default("source-target"),
          },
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
