// Each published architecture that has blocks of its own is fine-tuned and exported.
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"

using namespace heed::test;

namespace {

std::string many_lines(const std::string& before, const std::string& after) {
  std::string text;
  for (int i = 0; i < 40; ++i)
    text.append(before).append(i % 8 + 1, 'o').append(" ").append(i / 8 + 1, 'e').append(after).append("\n");
  return text;
}

/// Trains, exports, and gives a figure from the JSON of `words` for the start, the result and its export.
std::array<double, 3> figures_along(const std::string& start, const Words& training, const Words& words,
                                    const char* figure, const Words& at_start = {}) {
  const Scratch scratch;
  const Outcome trained = run_heed(
      Words{"train", "--init", start, "--steps=15", "--learning-rate=0.01", "--holdout=0", "--out", scratch / "tuned"} +
      training + at_start);
  INFO(trained.err);
  REQUIRE(trained.status == 0);
  REQUIRE(run_heed({"export", "--model", scratch / "tuned", "--output", scratch / "out"}).status == 0);
  const auto figure_of = [&](const Words& model) {
    const Outcome outcome = run_heed(words + model + Words{"--format=json"});
    return outcome.status == 0 ? nlohmann::json::parse(outcome.out).at(figure).get<double>() : NAN;
  };
  return {figure_of(Words{"--model", start} + at_start), figure_of({"--model", scratch / "tuned"}),
          figure_of({"--model", scratch / "out"})};
}

}  // namespace

TEST_CASE("a decoder of each kind learns, whole or by LoRA, and goes out as it is") {
  const std::string start = GENERATE("architectures/gpt-neox", "architectures/gemma2", "architectures/olmo2",
                                     "architectures/phi3", "gguf/mixed.gguf");
  const Words method = GENERATE(Words{}, Words{"--lora=2"});
  CAPTURE(start, method);
  // These vocabularies have no line break.
  std::string text = many_lines("two children read ", "");
  std::ranges::replace(text, '\n', ' ');
  const Scratch scratch;
  const auto [before, after, exported] = figures_along(
      "store/data/" + start, Words{"--text", scratch.write("a.txt", text), "--context=32", "--samples=0"} + method,
      {"score", "two children read oo e", "--precision=float32"}, "log_probability");
  CHECK(after > before + 1);
  CHECK(exported == Approx(after).margin(1e-3));
}

TEST_CASE("ModernBERT learns labels") {
  const Scratch scratch;
  const std::string data =
      scratch.write("a.csv", "text,label\n" + many_lines("two children ", ",yes") + many_lines("die frau ", ",no"));
  const auto [before, after, exported] = figures_along("store/data/architectures/modernbert-masked", {"--data", data},
                                                       {"eval", "--data", data}, "accuracy");
  CHECK(after > 90);
  CHECK(exported == after);
}

TEST_CASE("a multilingual translator learns, and then needs no languages") {
  const auto [name, from, to] = GENERATE(table<std::string, std::string, std::string>(
      {{"nllb", "eng_Latn", "deu_Latn"}, {"m2m100", "en", "de"}, {"mbart", "en_XX", "de_DE"}}));
  CAPTURE(name);
  const Scratch scratch;
  const auto [before, after, exported] =
      figures_along("store/data/architectures/" + name,
                    {"--data", scratch.write("a.tsv", many_lines("two children ", "\tzwei kinder")), "--samples=0"},
                    {"score", "two children o e", "zwei kinder"}, "log_probability",
                    {"--source-language", from, "--target-language", to});
  CHECK(after > before + 1);
  CHECK(exported == Approx(after).margin(1e-3));
}
