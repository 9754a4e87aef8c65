#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "options/model_options.hpp"
#include "output.hpp"
#include "parallel_files.hpp"
#include "support/limits.hpp"
#include "support/progress.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

constexpr std::size_t window_pairs = 512;

void run_score(const Arguments& arguments) {
  const auto [sources, targets] = read_sides(arguments, "source", "target");
  const Translator translator = load_translator(arguments);
  const Conditions conditions = conditions_from(arguments, translator);
  const bool json = arguments.text("format") == "json";

  Progress progress(progress_style(arguments));
  for (std::size_t done = 0; done < sources.size();) {
    const std::size_t count = std::min(window_pairs, sources.size() - done);
    progress.update(static_cast<double>(done) / static_cast<double>(sources.size()), fmt::format("{} pairs", done));
    std::vector<PairScore> scores;
    try {
      scores = translator.score(std::span(sources).subspan(done, count), std::span(targets).subspan(done, count),
                                conditions);
    } catch (const PairTooLong& error) {
      throw Error(fmt::format("{} and {}, line {}: {}", arguments.text("source"), arguments.text("target"),
                              done + error.pair + 1, error.what()));
    }
    if (stdout_is_terminal()) progress.clear();
    for (const auto& [log_probability, tokens] : scores) {
      ++done;
      if (!std::isfinite(log_probability))
        throw Error(fmt::format("line {}: the score is not a number; the model's weights are damaged", done));
      print(json ? fmt::format("{{\"line\":{},\"log_probability\":{:.6f},\"tokens\":{}}}\n", done, log_probability,
                               tokens)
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
      .usage = {"--model MODEL --source FILE --target FILE [OPTIONS]"},
      .description =
          "Prints the natural logarithm of each target line's probability, given its source line. The end "
          "token is included.",
      .options =
          {
              model_option().required(),
              source_option(),
              target_option(),
              choice("format", {"text", "json"}, "json is one object a line, with the token count").by_default("text"),
              encoding_option(),
              prefix_option(),
              ablate_option(),
              precision_option(),
              quiet_option(),
          },
      .examples =
          {
              {"Score a corpus", "heed score --model en-de --source test.en --target test.de"},
              {"The same without one head",
               "heed score --model en-de --source test.en --target test.de --ablate cross:2:1"},
          },
      .run = run_score,
  };
}

}  // namespace heed::cli
