#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "support/limits.hpp"
#include "support/progress.hpp"
#include "text/metrics/metrics.hpp"
#include "text/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

constexpr std::size_t sentences_at_once = 4096;

/// What to score.
struct Evaluation {
  Lines hypotheses;
  Lines references;
  std::optional<double> perplexity;
};

/// The lines of the option `side`, and their references.
std::pair<Lines, Lines> read_with_references(const Arguments& arguments, std::string_view side) {
  auto sides = read_sides(arguments, side, "reference");
  if (!sides.first.empty()) return sides;
  throw Error(fmt::format("{} and {} are empty, so there is nothing to score", arguments.text(side),
                          arguments.text("reference")));
}

std::optional<double> perplexity(const Translator& translator, const Lines& sources, const Lines& references,
                                 const Conditions& conditions, const std::string& file) {
  double log_probability = 0;
  double tokens = 0;
  try {
    for (const PairScore& score : translator.score(sources, references, conditions)) {
      log_probability += score.log_probability;
      tokens += score.tokens;
    }
  } catch (const PairTooLong& error) {
    warn(fmt::format("{}:{}: no perplexity: {}", file, error.pair + 1, error.what()));
    return std::nullopt;
  }
  const double result = std::exp(-log_probability / tokens);
  if (!std::isfinite(result)) throw Error("the perplexity is not a number; the model's weights are damaged");
  return result;
}

Evaluation run_model(const Arguments& arguments) {
  const auto [sources, references] = read_with_references(arguments, "source");
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  const std::string& file = arguments.text("source");

  Progress progress(progress_style(arguments));
  const double total = static_cast<double>(sources.size());
  Lines hypotheses;
  while (hypotheses.size() < sources.size()) {
    const std::size_t done = hypotheses.size();
    const auto window = std::span(sources).subspan(done, std::min(sentences_at_once, sources.size() - done));
    const auto show = [&](double share) {
      progress.update((static_cast<double>(done) + share * static_cast<double>(window.size())) / total, "translating");
    };
    const SearchOptions search{.beam = arguments.optional_integer("beam"),
                               .length_penalty = arguments.optional_number<float>("length-penalty"),
                               .on_progress = show};
    for (const Translation& translation : translator.translate(window, search, conditions)) {
      hypotheses.push_back(translation.text());
      for (const std::string& warning : translation.warnings)
        progress.print(warning_line(fmt::format("{}:{}: {}", file, hypotheses.size(), warning)));
    }
  }
  progress.clear();
  return {std::move(hypotheses), references, perplexity(translator, sources, references, conditions, file)};
}

Evaluation gather(const Arguments& arguments) {
  if (arguments.has("model")) {
    arguments.at_most_one_of({"model", "hypothesis"});
    return run_model(arguments);
  }
  if (!arguments.has("hypothesis")) throw UsageError("give --hypothesis FILE, or --model MODEL and --source FILE");
  for (const char* for_model : {"source", "beam", "length-penalty", "prefix", "ablate", "precision"})
    arguments.at_most_one_of({"hypothesis", for_model});
  auto [hypotheses, references] = read_with_references(arguments, "hypothesis");
  return {std::move(hypotheses), std::move(references), std::nullopt};
}

/// Scoring tokenized text as if it were ordinary text gives a figure that compares with nobody's.
void warn_if_tokenized(const Lines& references) {
  const std::size_t spaced =
      std::ranges::count_if(references, [](const std::string& line) { return trim(line).ends_with(" ."); });
  if (2 * spaced > references.size())
    warn("the references look tokenized already; papers score such text with --tokenize none");
}

void run_eval(const Arguments& arguments) {
  const BleuTokenizer tokenizer = parse_bleu_tokenizer(arguments.text("tokenize"));
  const auto [hypotheses, references, model_perplexity] = gather(arguments);
  if (!arguments.has("tokenize")) warn_if_tokenized(references);
  const Bleu words = bleu(hypotheses, references, tokenizer);
  const double characters = chrf(hypotheses, references);
  const double exact = exact_match(hypotheses, references);
  const auto& [p1, p2, p3, p4] = words.precisions;

  if (arguments.text("format") == "json") {
    print(fmt::format(R"({{"bleu":{:.4f},"chrf":{:.4f},"exact_match":{:.4f},)", words.score, characters, exact));
    if (model_perplexity) print(fmt::format(R"("perplexity":{:.4f},)", *model_perplexity));
    print(fmt::format(R"("lines":{},"bleu_settings":"{}","chrf_settings":"{}"}})"
                      "\n",
                      references.size(), bleu_settings(tokenizer), chrf_settings()));
    return;
  }
  print(fmt::format("BLEU        {:6.2f}  {}\n", words.score, bleu_settings(tokenizer)));
  print(fmt::format("{:20}{:.1f}/{:.1f}/{:.1f}/{:.1f}, brevity penalty {:.3f}, length {} of {}\n", "", p1, p2, p3, p4,
                    words.brevity_penalty, words.hypothesis_length, words.reference_length));
  print(fmt::format("chrF        {:6.2f}  {}\n", characters, chrf_settings()));
  print(fmt::format("Exact match {:6.2f}  % of {} line{}\n", exact, references.size(),
                    references.size() == 1 ? "" : "s"));
  if (model_perplexity) print(fmt::format("Perplexity  {:6.2f}  for each reference token\n", *model_perplexity));
}

}  // namespace

Command eval_command() {
  return {
      .name = "eval",
      .summary = "Score translations by BLEU, chrF and exact match",
      .usage = {"--model MODEL --source FILE --reference FILE [OPTIONS]",
                "--hypothesis FILE --reference FILE [OPTIONS]"},
      .description =
          "Compares translations with references, line for line. BLEU and chrF are computed as sacreBLEU "
          "computes them. With a model, it makes the translations and also gives the perplexity of the references.",
      .options =
          {
              file("reference", "The right translations, one a line").required(),
              file("hypothesis", "The translations to score; - is stdin"),
              choice("tokenize", {"13a", "none", "char"},
                     "How BLEU finds words: none for tokenized text, char for Chinese or Japanese")
                  .by_default("13a"),
              choice("format", {"text", "json"}, "json is one object").by_default("text"),
              encoding_option(),
              model_option().under("With a model"),
              file("source", "The sentences to translate"),
              beam_option(),
              length_penalty_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
              quiet_option(),
          },
      .examples =
          {
              {"A model on a test set", "heed eval --model en-de --source test.en --reference test.de"},
              {"Tokenized translations from elsewhere",
               "heed eval --hypothesis output.de --reference test.de --tokenize none"},
          },
      .run = run_eval,
  };
}

}  // namespace heed::cli
