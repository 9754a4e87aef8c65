#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "commands/eval_labels.hpp"
#include "data/documents.hpp"
#include "inference/text/document_loss.hpp"
#include "metrics/bleu_words.hpp"
#include "metrics/metrics.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/progress.hpp"
#include "support/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

constexpr std::size_t sentences_at_once = 4096;

/// What to score.
struct Evaluation {
  Lines hypotheses;
  std::vector<Lines> references;
  std::optional<double> perplexity;
};

/// The lines of the option `side`, or the sources of `--data`, each paired with its first reference. Fills
/// `references`.
std::vector<TextPair> read_with_references(const Arguments& arguments, std::string_view side,
                                           std::vector<Lines>& references) {
  Lines files = arguments.all("reference");
  std::vector<TextPair> pairs;
  if (arguments.has("data")) {
    pairs = pairs_from(arguments, BlankRows::skipped);
  } else {
    if (arguments.has("columns")) throw UsageError("--columns needs --data FILE");
    if (files.empty()) throw UsageError("give --reference FILE, or --data FILE");
    pairs = read_pairs({arguments.text(side), files.front(), {}, ""}, read_options(arguments));
    files.erase(files.begin());
  }
  const std::string& name = arguments.text(arguments.has("data") ? "data" : side);
  if (pairs.empty()) throw Error(fmt::format("{} is empty, so there is nothing to score", name));
  const auto read_aligned = [&](const std::string& file) {
    Lines lines = read_lines(file, read_options(arguments));
    if (lines.size() == pairs.size()) return lines;
    throw Error(fmt::format("{} has {} lines but {} has {}; they must match line for line", file, lines.size(), name,
                            pairs.size()));
  };
  references = {side_of(pairs, &TextPair::target)};
  for (const std::string& file : files) references.push_back(read_aligned(file));
  if (arguments.has("data") && arguments.has("hypothesis"))
    for (auto pair = pairs.begin(); std::string & line : read_aligned(arguments.text("hypothesis")))
      pair++->source = std::move(line);
  return pairs;
}

std::optional<double> perplexity(const Translator& translator, const std::vector<TextPair>& pairs,
                                 const Conditions& conditions, const std::string& file) {
  double log_probability = 0;
  double tokens = 0;
  try {
    for (const PairScore& score :
         translator.score(side_of(pairs, &TextPair::source), side_of(pairs, &TextPair::target), conditions)) {
      log_probability += score.log_probability;
      tokens += score.tokens;
    }
  } catch (const PairTooLong& error) {
    warn(fmt::format("{}:{}: no perplexity: {}", file, pairs[error.pair].line, error.what()));
    return std::nullopt;
  }
  const double result = std::exp(-log_probability / tokens);
  if (!std::isfinite(result)) throw Error("the perplexity is not a number; the model's weights are damaged");
  return result;
}

Evaluation run_model(const Arguments& arguments) {
  std::vector<Lines> references;
  const std::vector<TextPair> pairs = read_with_references(arguments, "source", references);
  const Lines sources = side_of(pairs, &TextPair::source);
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  const std::string& file = source_file(arguments);

  Progress progress(progress_style(arguments));
  const double total = static_cast<double>(sources.size());
  Lines hypotheses;
  WarningLog warnings(1);
  while (hypotheses.size() < sources.size()) {
    const std::size_t done = hypotheses.size();
    const auto window = std::span(sources).subspan(done, std::min(sentences_at_once, sources.size() - done));
    const auto show = [&](double share) {
      progress.update((static_cast<double>(done) + share * static_cast<double>(window.size())) / total, "translating");
    };
    const SearchOptions search{.beam = arguments.optional_integer("beam"),
                               .length_penalty = arguments.optional_number<float>("length-penalty"),
                               .on_progress = show,
                               .document = document_mode(arguments)};
    const std::vector<Translation> translations = translator.translate(window, search, conditions);
    progress.clear();
    for (const Translation& translation : translations) {
      hypotheses.push_back(translation.text());
      for (const std::string& warning : translation.warnings)
        warnings.add(fmt::format("{}:{}", file, pairs[hypotheses.size() - 1].line), warning);
    }
  }
  warnings.sum_up("heed translate --format json");
  return {std::move(hypotheses), std::move(references), perplexity(translator, pairs, conditions, file)};
}

Evaluation gather(const Arguments& arguments) {
  if (arguments.has("model")) {
    arguments.at_most_one_of({"model", "hypothesis"});
    return run_model(arguments);
  }
  if (!arguments.has("hypothesis") && !(arguments.has("data") && arguments.has("columns")))
    throw UsageError("give --hypothesis FILE, or --model MODEL, or --data FILE with --columns HYPOTHESIS,REFERENCE");
  for (const char* for_model : {"source", "ensemble", "beam", "length-penalty", "prefix", "ablate", "ablate-mean",
                                "steer", "precision", "device", "document", "no-document"})
    if (arguments.has(for_model)) throw UsageError(fmt::format("--{} needs --model", for_model));
  Evaluation evaluation;
  evaluation.hypotheses =
      side_of(read_with_references(arguments, "hypothesis", evaluation.references), &TextPair::source);
  return evaluation;
}

/// Scoring tokenized text as if it were ordinary text gives a figure that compares with nobody's.
void warn_if_tokenized(const Lines& references) {
  const std::size_t spaced =
      std::ranges::count_if(references, [](const std::string& line) { return trim(line).ends_with(" ."); });
  if (2 * spaced > references.size())
    warn("the references look tokenized already; papers score such text with --tokenize none");
}

void warn_if_unspaced(const Lines& references) {
  const auto has_four_words = [](const std::string& line) { return bleu_words(line, BleuTokenizer::v13a).size() >= 4; };
  if (const BleuTokenizer suited = bleu_tokenizer_for(references); suited != BleuTokenizer::v13a) {
    warn(fmt::format("the references look {}, in which 13a finds no words; use --tokenize {}",
                     suited == BleuTokenizer::chinese ? "Chinese" : "Japanese", bleu_tokenizer_name(suited)));
  } else if (std::ranges::none_of(references, has_four_words)) {
    warn("no reference has four words, which BLEU needs; go by exact match or chrF, or use --tokenize char");
  }
}

void print_json(const CorpusMetrics& metrics, const Evaluation& evaluation) {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  const std::array<std::pair<std::string, Metric>, 3> named{
      {{"bleu", metrics.bleu}, {"chrf", metrics.chrf}, {"chrf_plus_plus", metrics.chrf_plus_plus}}};
  Json json;
  for (const auto& [name, metric] : named) json[name] = rounded(metric.score);
  json["exact_match"] = rounded(metrics.exact_match);
  if (evaluation.perplexity) json["perplexity"] = rounded(*evaluation.perplexity);
  json["lines"] = evaluation.hypotheses.size();
  for (const auto& [name, metric] : named) {
    json[name + "_settings"] = metric.settings;
    if (const auto& interval = metric.interval)
      json[name + "_interval"] = {{"mean", rounded(interval->mean)}, {"margin", rounded(interval->margin)}};
  }
  print(compact_json(json) + '\n');
}

void print_text(const CorpusMetrics& metrics, const Evaluation& evaluation) {
  const auto print_metric = [](std::string_view name, const Metric& metric) {
    const auto& interval = metric.interval;
    print(fmt::format("{:12}{:6.2f}  {}{}\n", name, metric.score, metric.settings,
                      interval ? fmt::format("  95%: {:.2f} ± {:.2f}", interval->mean, interval->margin) : ""));
  };
  const Bleu& words = metrics.bleu_parts;
  const auto& [p1, p2, p3, p4] = words.precisions;
  const std::size_t lines = evaluation.hypotheses.size();
  print_metric("BLEU", metrics.bleu);
  print(fmt::format("{:20}{:.1f}/{:.1f}/{:.1f}/{:.1f}, brevity penalty {:.3f}, length {} of {}\n", "", p1, p2, p3, p4,
                    words.brevity_penalty, words.hypothesis_length, words.reference_length));
  print_metric("chrF", metrics.chrf);
  print_metric("chrF++", metrics.chrf_plus_plus);
  print(fmt::format("Exact match {:6.2f}  % of {} line{}\n", metrics.exact_match, lines, lines == 1 ? "" : "s"));
  if (evaluation.perplexity)
    print(fmt::format("Perplexity  {:6.2f}  for each reference token\n", *evaluation.perplexity));
}

/// `input` is the option that names the files.
void refuse_translation_options(const Arguments& arguments, std::string_view input) {
  arguments.at_most_one_of({"text", "data"});
  for (const char* option : {"reference", "hypothesis", "source", "tokenize", "lowercase", "resamples", "beam",
                             "length-penalty", "prefix", "document", "no-document"})
    arguments.at_most_one_of({input, option});
}

void evaluate_text(const Arguments& arguments, std::string_view input) {
  const LanguageModel model = load_language_model(arguments);
  const Lines files = arguments.all(input);
  const Documents documents = read_documents({files, arguments.optional_text("columns")}, read_options(arguments));
  Progress progress(progress_style(arguments));
  Perplexity result;
  try {
    result = inference::document_loss(
        model, documents,
        {arguments.optional_integer("context").value_or(0), arguments.optional_integer("stride").value_or(0),
         [&](double share) { progress.update(share, "reading"); }});
  } catch (const UsageError&) {
    throw;
  } catch (const Error& fault) {
    throw Error(fmt::format("{}: {}", fmt::join(files, ", "), fault.what()));
  }
  progress.clear();
  if (!std::isfinite(result.loss)) throw Error("the loss is not a number; the model's weights are damaged");
  const Json json{{"loss", with_digits(result.loss, 7)},
                  {"perplexity", with_digits(result.perplexity, 7)},
                  {"bits_per_byte", with_digits(result.bits_per_byte, 7)},
                  {"tokens", result.tokens}};
  print(arguments.text("format") == "json"
            ? compact_json(json) + '\n'
            : fmt::format("Loss        {:9.4f}  nats for each of {} tokens\nPerplexity  {:9.4f}\nBits a byte {:9.4f}\n",
                          result.loss, result.tokens, result.perplexity, result.bits_per_byte));
}

void run_eval(const Arguments& arguments) {
  const bool has_data = arguments.has("data") && arguments.has("model");
  const Family family = arguments.has("text") ? Family::decoder
                        : has_data            ? family_of(arguments)
                                              : Family::encoder_decoder;
  if (family != Family::encoder_decoder) refuse_translation_options(arguments, has_data ? "data" : "text");
  if (family != Family::encoder && arguments.has("output"))
    throw UsageError("--output is for a classifier's confusion matrix");
  if (family == Family::decoder && !(has_data && evaluate_choices(arguments)))
    return evaluate_text(arguments, has_data ? "data" : "text");
  if (family == Family::decoder) return;
  for (const char* option : {"context", "stride"})
    if (arguments.has(option)) throw UsageError(fmt::format("--{} needs --text", option));
  if (family == Family::encoder) return evaluate_encoder(arguments);
  const Evaluation evaluation = gather(arguments);
  const MetricOptions options{arguments.has("tokenize") ? parse_bleu_tokenizer(arguments.text("tokenize"))
                                                        : bleu_tokenizer_for(evaluation.references.front()),
                              arguments.has("lowercase"), arguments.integer("resamples")};
  if (!arguments.has("tokenize")) warn_if_tokenized(evaluation.references.front());
  if (options.tokenizer == BleuTokenizer::v13a) warn_if_unspaced(evaluation.references.front());
  const CorpusMetrics metrics = corpus_metrics(evaluation.hypotheses, evaluation.references, options);
  (arguments.text("format") == "json" ? print_json : print_text)(metrics, evaluation);
}

}  // namespace

Command eval_command() {
  return {
      .name = "eval",
      .summary = "Measure translations, perplexity, labels, tags or choices",
      .usage = {"--model MODEL --source FILE --reference FILE [OPTIONS]", "--model MODEL --data FILE [OPTIONS]",
                "--hypothesis FILE --reference FILE [OPTIONS]", "--model MODEL --text FILE [OPTIONS]"},
      .description =
          "Compares translations with references, line for line. BLEU, chrF, chrF++ and their confidence intervals are "
          "computed as sacreBLEU "
          "computes them. With a model, it makes the translations and also gives the perplexity of the first "
          "references.\n"
          "The targets in --data are references. With neither --model nor --hypothesis, --columns names its "
          "translations and its references.\nWith --text or --data, it gives a language model's loss, perplexity and "
          "bits a "
          "byte; for conversations, those of the assistant's turns. For minimal pairs or multiple choice in --data, it "
          "gives how often the right choice is the likeliest; with several --columns that is the first.\n"
          "With an encoder, --data has labels, numbers, tags or pairs, as for heed train. It gives accuracy and F1, "
          "each class's figures, the confusion matrix and the labels that look wrong.",
      .options = joined(
          {{file("reference", "The right translations, one a line; repeat it for several").repeatable(),
            file("hypothesis", "The translations to score; - is stdin"),
            file("data", "Sources with their references, labelled texts, conversations or choices").repeatable(),
            text("columns", "A,B", "The columns of --data or --text, by name or number from 1"),
            choice("tokenize", {"13a", "none", "char", "zh", "intl"},
                   "How BLEU finds words; none is for tokenized text (default: zh for Chinese references, char for "
                   "Japanese, else 13a)"),
            flag("lowercase", "Ignore case in every score but perplexity"),
            integer("resamples", "Bootstrap samples for the 95% intervals; 0 for none", 0, 1'000'000)
                .by_default("1000"),
            choice("format", {"text", "json"}, "json is one object").by_default("text"), encoding_option(),
            model_option().under("With a model"), ensemble_option(), file("source", "The sentences to translate"),
            beam_option(), length_penalty_option(), document_option(), no_document_option()},
           running_options(),
           {quiet_option(),
            file("text", "Text to predict: plain text, records, conversations or a folder; repeat it for more")
                .repeatable()
                .under("With a language model"),
            integer("context", "Tokens in a window (default: the model's context, at most 2048)", 1),
            integer("stride", "Tokens from one window to the next (default: --context, for no overlap)", 1),
            file("output", "Draw the confusion matrix in this SVG, PNG or PDF file")
                .or_letter('o')
                .under("With a classifier")}}),
      .examples =
          {
              {"A model on a test set", "heed eval --model en-de --source test.en --reference test.de"},
              {"A language model on unseen text", "heed eval --model bard --text sonnets.txt"},
              {"A classifier on labelled rows", "heed eval --model router --data test.csv --output confusion.svg"},
              {"Tokenized translations from elsewhere",
               "heed eval --hypothesis output.de --reference test.de --tokenize none"},
          },
      .run = run_eval,
  };
}

}  // namespace heed::cli
