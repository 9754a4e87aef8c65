#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "destination.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/printable.hpp"
#include "support/progress.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

/// Lines are sorted by length within a window of this size, so memory does not grow with the file.
constexpr std::size_t window_lines = 4096;

SearchOptions search_options(const Arguments& arguments) {
  const auto constraint = [&](const char* name) {
    const std::optional<int> given = arguments.optional_integer(name);
    return given == 0 ? SearchOptions::off : given.value_or(0);
  };
  SearchOptions options{.beam = arguments.optional_integer("beam"),
                        .n_best = arguments.optional_integer("n-best").value_or(1),
                        .length_penalty = arguments.optional_number<float>("length-penalty"),
                        .min_length = constraint("min-length"),
                        .max_length = arguments.optional_integer("max-length"),
                        .no_repeat_ngram = constraint("no-repeat-ngram"),
                        .max_source_length = arguments.optional_integer("max-source-length"),
                        .batch_size = arguments.optional_integer("batch-size").value_or(0),
                        .document = document_mode(arguments),
                        .repetition_penalty = arguments.optional_number<float>("repetition-penalty"),
                        .stop = stop_strings(arguments)};
  constexpr std::array sampling_options{"sample", "temperature", "top-k", "top-p", "min-p"};
  if (std::ranges::any_of(sampling_options, [&](const char* name) { return arguments.has(name); })) {
    options.sampling = {.temperature = arguments.number<float>("temperature"),
                        .top_k = arguments.integer("top-k"),
                        .top_p = arguments.number<float>("top-p"),
                        .seed = arguments.integer<std::uint64_t>("seed"),
                        .min_p = arguments.optional_number<float>("min-p").value_or(0)};
  }
  return options;
}

std::string as_json(std::size_t line, const std::string& source, const Translation& translation) {
  const auto rounded = [](double value) { return std::round(value * 1e6) / 1e6; };
  Json hypotheses = Json::array();
  for (const Hypothesis& hypothesis : translation.hypotheses) {
    hypotheses.push_back({{"text", hypothesis.text},
                          {"score", rounded(hypothesis.score)},
                          {"log_probability", rounded(hypothesis.log_probability)},
                          {"tokens", hypothesis.tokens}});
  }
  const Json object{{"line", line},
                    {"source", source},
                    {"translation", translation.text()},
                    {"hypotheses", hypotheses},
                    {"warnings", translation.warnings}};
  return printable_json(object);
}

/// Writes results in the format and to the place that were asked for.
class Results {
 public:
  explicit Results(const Arguments& arguments)
      : json_(wants_json(arguments)),
        listed_(arguments.has("n-best")),
        destination_(arguments),
        for_terminal_(destination_.is_terminal()) {}

  /// Has the text of each translation written as it comes, unless the format needs it whole.
  void stream(SearchOptions& options) {
    streams_ = !json_ && !listed_;
    if (!streams_) return;
    options.on_text = [this](std::size_t, std::string_view text) {
      destination_.write(for_terminal_ ? printable(text) : std::string(text));
    };
  }

  void add(std::size_t line, const std::string& source, const Translation& translation) {
    if (json_) return add_line("", as_json(line, source, translation));
    if (!listed_) return add_line("", streams_ ? "" : translation.text());
    for (const Hypothesis& hypothesis : translation.hypotheses)
      add_line(fmt::format("{}\t{:.6f}\t", line, hypothesis.score), hypothesis.text);
  }

  void flush() { destination_.write(std::exchange(pending_, {})); }
  void commit() { destination_.commit(); }

 private:
  void add_line(const std::string& columns, const std::string& text) {
    pending_ += columns + (for_terminal_ ? printable(text) : text) + '\n';
  }

  bool json_;
  bool listed_;
  bool streams_ = false;
  Destination destination_;
  bool for_terminal_;
  std::string pending_;
};

void run_translate(const Arguments& arguments) {
  arguments.at_most_one_of({"stream", "n-best"});
  if (arguments.has("stream") && wants_json(arguments)) throw UsageError("--stream is for the text format");
  SearchOptions options = search_options(arguments);
  TextInput input(arguments);
  Results results(arguments);
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  // Refuses wrong options before anyone has typed a line.
  translator.translate(std::span<const std::string>(), options, conditions);

  if (input.is_typed()) std::fputs("Type a sentence and press Enter. Ctrl-D ends.\n", stderr);
  const bool streams = arguments.has("stream") || input.is_typed();
  if (streams) results.stream(options);
  const std::size_t window = streams ? 1 : window_lines;
  Progress progress(streams ? Progress::Style::silent : progress_style(arguments));
  WarningLog warnings;
  std::size_t done = 0;
  double before = 0;
  for (auto lines = input.next_window(window); !lines.empty(); lines = input.next_window(window)) {
    const std::optional<double> after = input.fraction_read();
    options.on_progress = [&](double share) {
      const auto about = done + static_cast<std::size_t>(share * static_cast<double>(lines.size()));
      progress.update(after ? std::lerp(before, *after, share) : -1, fmt::format("{} lines", about));
    };
    if (options.sampling) options.sampling->first_sentence = done;
    const std::vector<Translation> translations = translator.translate(lines, options, conditions);
    progress.clear();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      results.add(++done, lines[i], translations[i]);
      if (streams) results.flush();
      for (const std::string& warning : translations[i].warnings)
        warnings.add(input.location(done), warning, input.is_typed());
    }
    results.flush();
    before = after.value_or(0);
  }
  warnings.sum_up("--format json");
  results.commit();
}

}  // namespace

Command translate_command() {
  return {
      .name = "translate",
      .summary = "Translate sentences, a file or stdin",
      .usage = {"--model MODEL [TEXT... | --input FILE] [OPTIONS]"},
      .description =
          "Prints one line for each line that it reads. With no TEXT and no --input it reads stdin, and "
          "answers each line as it comes.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              ensemble_option(),
              input_option(),
              input_column_option(),
              file("output", "Write to this file, which appears when it is complete").or_letter('o'),
              choice("format", {"text", "json"},
                     "json is one object a line, with scores (default: json for an --output that ends in .json or "
                     ".jsonl)"),
              document_option(),
              no_document_option(),
              flag("stream", "Print each translation as it is written, a line at a time, as for lines that are typed"),
              encoding_option(),
              prefix_option(),
              source_language_option(),
              target_language_option(),
              ablate_option(),
              ablate_mean_option(),
              steer_option(),
              quiet_option(),
              beam_option().under("Search"),
              integer("n-best", "Print this many translations of each line, as LINE, SCORE and TEXT between tabs", 1,
                      limits::beam),
              length_penalty_option(),
              integer("min-length", "Minimum tokens in a translation (default: the model's own, or 0)", 0,
                      limits::tokens),
              integer("max-length", "Maximum tokens in a translation (default: 3 times the source's, plus 20)", 1,
                      limits::tokens),
              stop_option(),
              no_repeat_ngram_option(),
              repetition_penalty_option(),
              integer("max-source-length",
                      "Translate a line with more tokens in pieces (default: the model's own, or 256)", 2,
                      limits::tokens),
              flag("sample", "Draw tokens at random; each of the next four options implies this").under("Sampling"),
              number("temperature", "Below 1 is safer, above 1 more varied", limits::lowest_temperature,
                     limits::highest_temperature)
                  .by_default("1"),
              integer("top-k", "Draw among the N likeliest tokens; 0 is all", 0).by_default("0"),
              number("top-p", "Draw among the likeliest tokens that add up to this probability", 0, 1).by_default("1"),
              min_p_option(),
              integer("seed", "The same seed gives the same draws", 0, std::int64_t{1} << 48).by_default("1"),
              precision_option().under("Speed"),
              device_option(),
              integer("batch-size", "Sentences in a batch (default: 60 to 96, divided by the beam width)", 1,
                      window_lines),
          },
      .examples =
          {
              {"One sentence", "heed translate --model en-de \"A dog runs on the beach.\""},
              {"A file, by greedy search", "heed translate --model en-de --beam 1 --input test.en > output.de"},
              {"Paragraphs with markup", "heed translate --model en-de --input notes.md --output notes.de.md"},
              {"The three best, with scores", "heed translate --model en-de --n-best 3 \"A dog runs.\""},
              {"A pretrained T5",
               "heed translate --model google-t5/t5-small --prefix \"translate English to German:\""},
          },
      .run = run_translate,
  };
}

}  // namespace heed::cli
