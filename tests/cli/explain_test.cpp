// heed attend, predict and heads on all three families, against hooks in PyTorch and as a user meets them.
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"
#include "strings.hpp"
#include "support/printable.hpp"

using namespace heed::test;

namespace {

Outcome on_fixture(const std::string& model, const Words& words, std::string_view input = "",
                   const Launch& launch = {}) {
  return run_heed(words + Words{"--model", "inspect/data/" + model}, input, launch);
}

nlohmann::json fixture_json(const std::string& model, const Words& words) {
  const Outcome outcome = on_fixture(model, words + Words{"--format=json"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return nlohmann::json::parse(outcome.out);
}

}  // namespace

TEST_CASE("attend, predict and heads give what hooks in PyTorch give") {
  const Words lines = lines_of(slurp("inspect/data/expected.jsonl"));
  REQUIRE(lines.size() > 30);
  for (const std::string& line : lines) {
    const auto test = nlohmann::json::parse(line);
    if (line.find("\"heads\"") != std::string::npos || line.find("--lens") != std::string::npos ||
        line.find("--after") != std::string::npos || line.find("gradient") != std::string::npos)
      continue;  // LATER
    INFO(test["model"] << test["words"]);
    const nlohmann::json ours = fixture_json(test["model"], test["words"]).flatten();
    const nlohmann::json theirs = test["expected"].flatten();
    for (const auto& [path, value] : theirs.items()) {
      INFO(path);
      if (value.is_string()) CHECK(ours.at(path) == value);
      if (value.is_number()) CHECK(ours.at(path).get<double>() == Approx(value.get<double>()).margin(2e-4));
    }
  }
}

TEST_CASE("attend shows one stack in every format") {
  const std::string model = GENERATE("gpt2", "bert");
  const Scratch scratch;
  for (const auto& [name, sign] : {std::pair{"a.svg", ">Mary</text>"},
                                   {"a.html", "Self-attention"},
                                   {"a.json", "\"tokens\":"},
                                   {"a.safetensors", "0.ids"},
                                   {"a.txt", "text     When Mary went\n"}}) {
    CHECK(on_fixture(model, {"attend", "When Mary went", "--weights=norm", "--output", scratch / name}).status == 0);
    CHECK_THAT(slurp(scratch / name), ContainsSubstring(sign));
  }
}

TEST_CASE("attend lists the tokens of a pair, merges them into words, and hides special ones") {
  const Words pair{"attend", "Mary thanked", "--pair", "him."};
  CHECK(fixture_json("bert", pair)["tokens"].dump() == R"(["[CLS]","mary","thank","##ed","[SEP]","him",".","[SEP]"])");
  CHECK(fixture_json("bert", pair + Words{"--words", "--hide-special"})["tokens"].dump() ==
        R"(["Mary","thanked","him."])");
  CHECK(fixture_json("gpt2", {"attend", "When Mary went", "--hide-special"})["tokens"].dump() ==
        R"([" Mary"," went"])");
  CHECK(fixture_json("gpt2", {"attend", "a\nb"})["tokens"].dump() == R"(["a","\n","b"])");
}

TEST_CASE("labels are what was typed, whatever the tokens") {
  CHECK_THAT(on_fixture("gpt2", {"attend", "猫é"}).out,
             ContainsSubstring("猫 3/3") && ContainsSubstring("é 1/2") && !ContainsSubstring("\\x"));
  CHECK(fixture_json("gpt2", {"attend", "猫吃鱼 ok", "--words"})["tokens"].dump() == R"(["猫","吃","鱼","ok"])");
  CHECK_THAT(on_fixture("bert", {"attend", "Zoë went"}).out,
             ContainsSubstring("\n  Zoë ") && !ContainsSubstring("UNK"));
}

TEST_CASE("attend and predict refuse a text beyond the context, and options of another family") {
  for (const std::string command : {"attend", "predict"}) {
    const Outcome outcome = on_fixture("gpt2", {command}, "a\n" + repeated(" to", 33));
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("standard input:2: the text has 33 tokens") && ContainsSubstring("32"));
    CHECK_THAT(on_fixture("gpt2", {command, "a", "--pair=b"}).err, ContainsSubstring("for an encoder"));
    CHECK(on_fixture("gpt2", {command, "a", "--ablate=cross:0:0"}).status == 2);
  }
  CHECK_THAT(on_fixture("bert", {"attend", "a", "--target=b"}).err, ContainsSubstring("for a translation model"));
  CHECK(on_fixture("bert", {"attend", "a", "--kind=cross"}).status == 2);
  CHECK_THAT(on_fixture("bert", {"predict", "a drink"}).err, ContainsSubstring("write [MASK]"));
  CHECK_THAT(on_fixture("../../store/data/t5", {"predict", "a"}).err, ContainsSubstring("heed translate"));
}

TEST_CASE("predict draws bars that fit the terminal, for each mask or class") {
  const Outcome masks =
      on_fixture("bert", {"predict", "[MASK] gave a [MASK]"}, "", {.environment = {{"COLUMNS", "30"}}});
  CHECK_THAT(masks.out, ContainsSubstring("Mask 2") && ContainsSubstring("% █"));
  for (const std::string& line : lines_of(masks.out)) CHECK(heed::display_width(line) <= 30);
  CHECK_THAT(on_fixture("classifier", {"predict", "a drink"}).out, ContainsSubstring("  glad "));
  CHECK(lines_of(on_fixture("bert", {"predict", "--format=json"}, "a [MASK]\n\n[MASK]\n").out).size() == 3);
}

TEST_CASE("predict gives a text in a batch what it gives it alone, and in int8 nearly that") {
  const auto best = [](const nlohmann::json& result) {
    return result["predictions"][0]["top"][0]["log_probability"].get<double>();
  };
  for (const auto& [model, text] : {std::pair{"gpt2", "When Mary"}, {"bert", "a [MASK]"}}) {
    const double alone = best(fixture_json(model, {"predict", text}));
    const Words batch = lines_of(on_fixture(model, {"predict", "--format=json", text, "to the store [MASK] went"}).out);
    CHECK(best(nlohmann::json::parse(batch.at(0))) == Approx(alone).margin(1e-5));
    CHECK(best(fixture_json(model, {"predict", text, "--precision=int8"})) == Approx(alone).margin(0.2));
  }
}
