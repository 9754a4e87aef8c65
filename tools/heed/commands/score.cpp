#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/progress.hpp"
#include "support/utf8.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

constexpr std::size_t window_pairs = 512;

std::vector<TextPair> pairs_to_score(const Arguments& arguments) {
  const Lines& texts = arguments.operands();
  if (texts.empty()) return pairs_from(arguments);
  for (const char* option : {"source", "target", "data", "columns"})
    if (arguments.has(option))
      throw UsageError(fmt::format("give the pair either on the command line or by --{}, not both", option));
  if (texts.size() != 2) throw UsageError("give one sentence and its translation, each in quotes");
  for (const std::string& text : texts) {
    if (!is_utf8(text)) throw UsageError("the pair is not UTF-8; put it in a file, and use --data and --encoding");
    if (std::error_code absent;
        text.find_first_of("./") != std::string::npos && std::filesystem::is_regular_file(text, absent))
      warn(fmt::format("{} is taken as the text itself; to read files, pass --source and --target", text));
  }
  return {{texts[0], texts[1], 1}};
}

void run_score(const Arguments& arguments) {
  const std::vector<TextPair> pairs = pairs_to_score(arguments);
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  const bool json = arguments.text("format") == "json";

  Progress progress(progress_style(arguments));
  for (std::size_t done = 0; done < pairs.size();) {
    const std::size_t count = std::min(window_pairs, pairs.size() - done);
    progress.update(static_cast<double>(done) / static_cast<double>(pairs.size()), fmt::format("{} pairs", done));
    std::vector<PairScore> scores;
    try {
      const auto window = std::span(pairs).subspan(done, count);
      scores = translator.score(side_of(window, &TextPair::source), side_of(window, &TextPair::target), conditions);
    } catch (const PairTooLong& error) {
      if (!arguments.operands().empty()) throw;
      throw Error(fmt::format("{}, line {}: {}", pair_files(arguments), pairs[done + error.pair].line, error.what()));
    }
    if (stdout_is_terminal()) progress.clear();
    for (const auto& [log_probability, tokens] : scores) {
      const std::size_t line = pairs[done++].line;
      if (!std::isfinite(log_probability))
        throw Error(fmt::format("line {}: the score is not a number; the model's weights are damaged", line));
      const double rounded = std::round(log_probability * 1e6) / 1e6;
      print(json ? compact_json(Json{{"line", line}, {"log_probability", rounded}, {"tokens", tokens}}) + '\n'
                 : fmt::format("{:.6f}\n", log_probability));
    }
    flush_output();
  }
}

}  // namespace

Command score_command() {
  return {
      .name = "score",
      .summary = "Say how likely a model finds given translations",
      .usage = {"--model MODEL --source FILE --target FILE [OPTIONS]", "--model MODEL --data FILE [OPTIONS]",
                "--model MODEL SOURCE TARGET [OPTIONS]"},
      .description =
          "Prints the natural logarithm of each target line's probability, given its source line. The end "
          "token is included.",
      .takes_operands = true,
      .options =
          {
              model_option().required(),
              source_option(),
              target_option(),
              data_option(),
              columns_option(),
              choice("format", {"text", "json"}, "json is one object a line, with the token count").by_default("text"),
              encoding_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
              quiet_option(),
          },
      .examples =
          {
              {"Score one pair", R"(heed score --model en-de "A dog runs." "Ein Hund läuft.")"},
              {"Score a corpus", "heed score --model en-de --source test.en --target test.de"},
              {"The same without one head",
               "heed score --model en-de --source test.en --target test.de --ablate cross:2:1"},
          },
      .run = run_score,
  };
}

}  // namespace heed::cli
