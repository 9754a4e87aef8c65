// heed attend, predict and heads on all three families, against hooks in PyTorch and as a user meets them.
#include <nlohmann/json.hpp>
#include <set>

#include "catch.hpp"
#include "model_commands.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"
#include "strings.hpp"
#include "support/printable.hpp"

using namespace heed::test;

namespace {

Outcome on_fixture(const std::string& model, const Words& words, std::string_view input = "",
                   const Launch& launch = {}) {
  return run_heed(words + Words{"--model", "analysis/data/" + model}, input, launch);
}

nlohmann::json fixture_json(const std::string& model, const Words& words) {
  const Outcome outcome = on_fixture(model, words + Words{"--format=json"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return nlohmann::json::parse(outcome.out);
}

}  // namespace

TEST_CASE("the commands that look inside a model give what hooks in PyTorch give") {
  const Words lines = lines_of(slurp("analysis/data/expected.jsonl"));
  REQUIRE(lines.size() > 30);
  for (const std::string& line : lines) {
    const auto test = nlohmann::json::parse(line);
    INFO(test["model"] << test["words"]);
    // Integrated gradients are taken to within 1% of the change in the logit.
    const double margin = test["words"][0] == "explain" ? 5e-3 : 2e-4;
    const nlohmann::json ours = fixture_json(test["model"], test["words"]).flatten();
    const nlohmann::json theirs = test["expected"].flatten();
    for (const auto& [path, value] : theirs.items()) {
      INFO(path);
      if (value.is_string()) CHECK(ours.at(path) == value);
      if (value.is_number()) CHECK(ours.at(path).get<double>() == Approx(value.get<double>()).margin(margin));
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
  CHECK_THAT(on_fixture("gpt2", {"score", "a猫", "--tokens", "--color=always"}).out,
             ContainsSubstring("猫 3/3") && !ContainsSubstring("\\x"));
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

TEST_CASE("the direct shares add up to the logit difference") {
  const auto [model, text] = GENERATE(table<std::string, std::string>({{"gpt2", "When Mary went"},
                                                                       {"bert", "a [MASK] went"},
                                                                       {"classifier", "a drink"},
                                                                       {"../../store/data/marian", "a dog"},
                                                                       {"../../store/data/t5-gated", "a dog"}}));
  const Words versus = GENERATE(Words{}, Words{"--versus=id:1"});
  const nlohmann::json report = fixture_json(model, Words{"heads", text, "--answer=id:2"} + versus);
  double total = report["embedding"].get<double>() + report["biases"].get<double>();
  for (const char* part : {"heads", "feed_forward"})
    for (const nlohmann::json& entry : report.at(part)) total += entry["direct"].get<double>();
  CHECK(total == Approx(report["logit_difference"].get<double>()).margin(1e-4));
}

TEST_CASE("an answer is one token, with the space that it needs, or a class") {
  CHECK(fixture_json("gpt2", {"heads", "When", "--answer=Mary"})["answer"] == " Mary");
  CHECK(fixture_json("gpt2", {"heads", "When\n", "--answer=a"})["answer"] == "a");
  CHECK(fixture_json("classifier", {"heads", "a", "--answer=GLAD"})["answer"] == "glad");
  CHECK_THAT(on_fixture("gpt2", {"heads", "When", "--answer=Marys"}).err, ContainsSubstring("\" Mary\" (id:"));
  CHECK_THAT(on_fixture("classifier", {"heads", "a", "--answer=cross"}).err, ContainsSubstring("sad, plain, glad"));
  CHECK(on_fixture("gpt2", {"heads", "When", "--answer=id:99999"}).status == 2);
  CHECK_THAT(on_fixture("gpt2", {"heads", "When", "--answer=a", "--against=When Mary"}).err,
             ContainsSubstring("as many"));
  CHECK_THAT(on_fixture("bert", {"heads", "[MASK] [MASK]", "--answer=a"}).err, ContainsSubstring("one prediction"));
}

TEST_CASE("a table of prompts gives the mean") {
  const Scratch scratch;
  const std::string table =
      "text\tanswer\tversus\tagainst\nWhen Mary\twent\tgave\tWhen John\n\nWhen John\tto\ta\tWhen Mary\n";
  const nlohmann::json mean = fixture_json("gpt2", {"heads", "--prompts", scratch.write("good.tsv", table)});
  const auto one =
      fixture_json("gpt2", {"heads", "When Mary", "--answer=went", "--versus=gave", "--against=When John"});
  const auto two = fixture_json("gpt2", {"heads", "When John", "--answer=to", "--versus=a", "--against=When Mary"});
  CHECK(mean["prompts"] == 2);
  for (const char* path :
       {"/logit_difference", "/against", "/heads/3/direct", "/heads/1/patched", "/feed_forward/0/direct"}) {
    const nlohmann::json::json_pointer at(path);
    CHECK(mean[at].get<double>() == Approx((one[at].get<double>() + two[at].get<double>()) / 2).margin(1e-5));
  }
  CHECK_THAT(on_fixture("gpt2", {"heads", "--prompts", scratch.write("a.tsv", table + "a\tb\n")}).err,
             ContainsSubstring("a.tsv:5: versus and against must each be filled"));
  CHECK_THAT(on_fixture("gpt2", {"heads", "--prompts", scratch.write("b.tsv", "When\tMary\n")}).err,
             ContainsSubstring("must name the columns"));
  CHECK_THAT(on_fixture("gpt2", {"heads", "--prompts", scratch / "good.tsv"}).out,
             ContainsSubstring("Mean logit difference of 2 prompts") && ContainsSubstring("Change when patched"));
}

TEST_CASE("heads names the roles of one stack in a grid, and reads a long text in windows") {
  const nlohmann::json decoder = fixture_json("gpt2", {"heads", repeated(" to", 70)});
  CHECK(decoder["tokens"] == 70);
  CHECK(decoder["target_tokens"] == 67);
  CHECK(decoder["heads"][3].contains("induction"));
  CHECK(decoder["heads"][3].contains("duplicate"));
  const Outcome encoder = on_fixture("bert", {"heads"}, "Mary went\n" + repeated("a ", 40) + "\n");
  CHECK_THAT(encoder.out, ContainsSubstring("Tokens: 4.") && ContainsSubstring("Roles") && ContainsSubstring("\nL1 "));
  CHECK_THAT(encoder.err, ContainsSubstring("standard input:2 is skipped"));
  CHECK_THAT(on_fixture("gpt2", {"heads", "--no-loss"}, repeated(" to", 9000)).err,
             ContainsSubstring("after 8192 tokens"));
  CHECK(on_fixture("gpt2", {"heads"}, "\n").status == 1);
}

TEST_CASE("attend ranks the heads by a link, and says how to name a word that occurs twice") {
  const std::string text = "John thanked Mary and John went";
  const nlohmann::json maps = fixture_json("bert", {"attend", text, "--from=John#2", "--to=thanked"});
  REQUIRE(maps["heads"].size() == 4);
  double before = 1;
  for (const nlohmann::json& head : maps["heads"]) {
    const std::vector<double> row = maps["encoder"][head["layer"].get<int>()][head["head"].get<int>()][6];
    CHECK(head["weight"].get<double>() == Approx(row[2] + row[3]));
    CHECK(row[2] + row[3] <= std::exchange(before, row[2] + row[3]));
  }
  CHECK_THAT(
      on_fixture("bert", {"attend", text, "--from=John#2", "--to=thanked"}).out,
      ContainsSubstring("layer " + maps["heads"][0]["layer"].dump() + ", head " + maps["heads"][0]["head"].dump()));
  CHECK_THAT(on_fixture("bert", {"attend", text, "--from=john", "--to=Mary"}).err,
             ContainsSubstring("--from 'john#2'"));
  CHECK_THAT(on_fixture("bert", {"attend", text, "--from=an", "--to=Mary"}).err,
             ContainsSubstring("not among the words"));
  CHECK_THAT(on_fixture("gpt2", {"attend", text, "--from=Mary", "--to=went"}).err, ContainsSubstring("swap"));
  for (const auto& [from, kind] : {std::pair{"--from=cat", "cross"}, {"--from=a", "encoder"}})
    CHECK(fixture_json("../../store/data/t5",
                       {"attend", "a dog", "--target=cat", from, "--to=dog"})["heads"][0]["kind"] == kind);
}

TEST_CASE("each row of gradients is that of its output alone") {
  const nlohmann::json all = fixture_json("gpt2", {"attend", "When Mary went to", "--weights=gradient"});
  REQUIRE(all["gradient"].size() == 4);
  CHECK(all["outputs"][1] == " went");
  const std::vector<float> row = all["gradient"][1];
  std::vector<float> alone =
      fixture_json("gpt2", {"attend", "When Mary", "--weights=gradient", "--answer=went"})["gradient"][0];
  alone.resize(4);
  CHECK_THAT(row, Catch::Matchers::Approx(alone).margin(1e-5));
  const std::vector<float> chosen =
      fixture_json("gpt2", {"attend", "When Mary went to", "--weights=gradient", "--from=went"})["gradient"][0];
  CHECK_THAT(row, Catch::Matchers::Approx(chosen).margin(1e-5));
  const auto pair = fixture_json("../../store/data/t5", {"attend", "a dog", "--target=the cat", "--weights=gradient"});
  CHECK(pair["gradient"].size() == pair["target"].size());
  CHECK_THAT(on_fixture("classifier", {"attend", "a drink", "--weights=gradient"}).out,
             ContainsSubstring("Gradient × input"));
  CHECK(on_fixture("gpt2", {"attend", "a", "--weights=gradient", "--layer=1"}).status == 2);
}

TEST_CASE("an encoder aligns as PyTorch does, and keeps a line for a pair that it cannot") {
  const Words options{"align", "--layer=1", "--threshold=0.1"};
  CHECK(on_fixture("bert", options + Words{"--data=analysis/data/pairs.txt"}).out == slurp("analysis/data/links.txt"));
  const Scratch scratch;
  const Outcome outcome =
      on_fixture("bert", options + Words{"--source", scratch.write("a", "a\n\n" + repeated("a ", 40) + "\n"),
                                         "--target", scratch.write("b", "a\nb\nc\n")});
  CHECK(outcome.out == "0-0\n\n\n");
  CHECK_THAT(outcome.err, ContainsSubstring("line 3 is skipped"));
  CHECK(on_fixture("gpt2", {"align", "--data=analysis/data/pairs.txt"}).status == 2);
}

TEST_CASE("figures come as lines, in the dark, and as PNG and PDF") {
  const Scratch scratch;
  CHECK_THAT(on_fixture("gpt2", {"attend", "When Mary", "--format=svg", "--view=lines", "--theme=dark"}).out,
             ContainsSubstring("stroke-opacity") && ContainsSubstring("fill=\"#101218\""));
  for (const Words& command : {Words{"attend", "When Mary"}, Words{"heads", "When", "--answer=Mary"}}) {
    for (const auto& [name, start] : {std::pair{"a.png", "\x89PNG"}, {"a.pdf", "%PDF"}}) {
      const Outcome outcome = on_fixture("gpt2", command + Words{"--output", scratch / name});
      INFO(outcome.err);
      REQUIRE(outcome.status == 0);
      CHECK(slurp(scratch / name).starts_with(start));
    }
  }
}

TEST_CASE("generate takes a beam, n-gram bans and an ensemble") {
  const Words search{"generate",       "When Mary", "--beam=3", "--samples=2", "--no-repeat-ngram=1",
                     "--max-length=8", "--no-echo"};
  const Outcome one = on_fixture("gpt2", search + Words{"--format=json", "--seed=1", "--device=cpu"});
  const Words lines = lines_of(one.out);
  REQUIRE(lines.size() == 2);
  const auto ids = nlohmann::json::parse(lines[0])["ids"].get<std::vector<int>>();
  CHECK(std::set(ids.begin(), ids.end()).size() == 8);
  CHECK(lines[0] != lines[1]);
  CHECK(
      on_fixture("gpt2", search + Words{"--format=json", "--seed=1", "--ensemble", "--model=analysis/data/gpt2"}).out ==
      one.out);
  CHECK_THAT(on_fixture("gpt2", search + Words{"--top-k=3"}).err, ContainsSubstring("sampling uses no beam"));
}

TEST_CASE("every command that runs a model gives the CPU's output on the checked device") {
  const Scratch scratch;
  for (const Words& command : model_commands(scratch)) {
    const Outcome checked = run_heed(command + Words{"--device=checked"});
    CAPTURE(command, checked.err);
    CHECK(checked.status == 0);
    CHECK(checked.out == run_heed(command + Words{"--device=cpu"}).out);
  }
}
