#include <cmath>
#include <csignal>
#include <filesystem>
#include <set>

#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"
#include "strings.hpp"
#include "tiny_model.hpp"

using namespace heed::test;

namespace {

Outcome translate(Words arguments, std::string_view input = "") {
  arguments.insert(arguments.begin(), {"translate", "--model", tiny_model()});
  return run_heed(arguments, input);
}

Outcome score(const std::string& source, const std::string& target, Words arguments = {}) {
  const Scratch scratch;
  if (arguments.size() != 2 || arguments[0] != "--model")
    arguments.insert(arguments.begin(), {"--model", tiny_model()});
  arguments.insert(arguments.begin(),
                   {"score", "--source", scratch.write("a.en", source), "--target", scratch.write("a.de", target)});
  return run_heed(arguments);
}

}  // namespace

TEST_CASE("translate gives one line out for one line in") {
  const Outcome outcome = translate({}, "one two\n\n  \nthree nine four");
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "eins zwei\n\n\ndrei neun vier\n");
  CHECK(outcome.err.empty());
  CHECK(translate({}, "").out.empty());
}

TEST_CASE("each operand is one sentence, commas and dashes and all") {
  CHECK(translate({"one two", "", "five six"}).out == "eins zwei\n\nfünf sechs\n");
  CHECK(lines_of(translate({"one, two, three", "- one two", "--", "--beam"}).out).size() == 3);
}

TEST_CASE("a line of 2,000 words is translated in pieces, and the rest go on") {
  const std::string input = "one two\n" + repeated("three four five six ", 500) + "\nseven eight\n";
  const Outcome outcome = translate({}, input);
  const Words lines = lines_of(outcome.out);
  CHECK(outcome.status == 0);
  REQUIRE(lines.size() == 3);
  CHECK(lines[0] == "eins zwei");
  CHECK(lines[2] == "sieben acht");
  CHECK_THAT(outcome.err,
             ContainsSubstring("standard input:2: the source has more than") && ContainsSubstring("pieces"));
  CHECK(translate({"--max-source-length=4", "one two three four five six"}).out == "eins zwei drei vier fünf sechs\n");
}

TEST_CASE("batch size and threads do not change the text") {
  const std::string mode = GENERATE("--beam=1", "--beam=4", "--temperature=2");
  const std::string input = numeral_text(100, 2).source;
  const std::string expected = translate({mode, "--batch-size=1", "--threads=1"}, input).out;
  REQUIRE(lines_of(expected).size() == 100);
  CHECK(translate({mode, "--batch-size=32", "--threads=1"}, input).out == expected);
  CHECK(translate({mode, "--batch-size=32", "--threads=2"}, input).out == expected);
}

TEST_CASE("order is kept across windows, and each line has draws of its own") {
  const Words lines = lines_of(translate({"--beam=1"}, repeated("one two\nnine four six\n\n", 1500)).out);
  REQUIRE(lines.size() == 4500);
  const Words cycle{"eins zwei", "neun vier sechs", ""};
  std::size_t right = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) right += lines[i] == cycle[i % 3] ? 1 : 0;
  CHECK(right == lines.size());

  const std::string input = repeated("one two\n", 8);
  const Words draws = lines_of(translate({"--temperature=5"}, input).out);
  CHECK(std::set(draws.begin(), draws.end()).size() > 4);
  CHECK(lines_of(translate({"--temperature=5", "--seed=2"}, input).out) != draws);
  Process piped({"translate", "--model", tiny_model(), "--temperature=5"});
  for (const std::string& draw : draws) {
    piped.write("one two\n");
    CHECK(piped.read_line() == draw);
  }
}

TEST_CASE("output that reaches the length limit stops, with a warning that gives the line") {
  const Outcome outcome = translate({"--max-length=3"}, "one two\nthree four five six\n");
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "eins zwei\ndrei vier fünf\n");
  CHECK(outcome.err ==
        "heed: warning: standard input:2: the translation was stopped at the length limit of 3 tokens\n");
}

TEST_CASE("piped lines are answered at once, and a closed pipe ends quietly") {
  Process process({"translate", "--model", tiny_model()});
  process.write("one two\n");
  CHECK(process.read_line() == "eins zwei");
  process.write("three four\nfive");
  CHECK(process.read_line() == "drei vier");
  process.close_stdout();
  process.write(" six\n");
  const Outcome outcome = process.finish();
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
}

TEST_CASE("n-best lists are ranked, in text and in JSON, and agree with score") {
  const Words lines = lines_of(translate({"--n-best=3", "one two"}).out);
  const auto result = nlohmann::json::parse(translate({"--n-best=3", "--format=json", "one two"}).out);
  const auto& hypotheses = result.at("hypotheses");
  REQUIRE(lines.size() == 3);
  CHECK(result.at("line") == 1);
  CHECK(result.at("source") == "one two");
  CHECK(result.at("translation") == "eins zwei");
  for (std::size_t i = 0; i < 3; ++i) {
    const double value = hypotheses.at(i).at("score");
    CHECK(lines[i] == "1\t" + std::to_string(value) + "\t" + hypotheses[i].at("text").get<std::string>());
    if (i > 0) CHECK(value <= hypotheses[i - 1].at("score").get<double>());
  }
  const auto scored = nlohmann::json::parse(score("one two\n", "eins zwei\n", {"--format=json"}).out);
  CHECK(scored.at("tokens") == 3);
  CHECK(scored.at("log_probability").get<double>() ==
        Approx(hypotheses[0].at("log_probability").get<double>()).margin(1e-4));
}

TEST_CASE("--prefix, --min-length, --no-repeat-ngram and --precision reach the search") {
  CHECK(translate({"--prefix=ten", "one two"}).out == "zehn eins zwei\n");
  CHECK(translate({"--min-length=4", "--beam=1", "one two"}).out.starts_with("eins zwei "));
  CHECK(translate({"one two one"}).out == "eins zwei eins\n");
  CHECK(translate({"--no-repeat-ngram=1", "one two one"}).out != "eins zwei eins\n");
  CHECK(translate({"--precision=int8", "one two"}).out == "eins zwei\n");
  CHECK(score("one two\n", "eins zwei\n", {"--precision=int8"}).out != score("one two\n", "eins zwei\n").out);
}

TEST_CASE("an option that takes one value is refused when it is given twice") {
  const Outcome twice = translate({"--prefix=ten", "--prefix=six", "--prefix=nine", "one two"});
  CHECK(twice.status == 2);
  CHECK_THAT(twice.err, ContainsSubstring("--prefix takes one value and is given more than once"));
  CHECK_THAT(translate({"--ablate=encoder:0:0", "--ablate=encoder:0:1", "--quiet", "--quiet", "one two"}).err,
             !ContainsSubstring("more than once"));
}

TEST_CASE("an ensemble gives each token the mean of its models' probabilities") {
  const Scratch scratch;
  const std::string other = scratch / "other", foreign = scratch / "foreign";
  const std::string source = scratch.write("a.en", "one two\ntwo one\n"),
                    target = scratch.write("a.de", "eins\nzwei\n");
  const auto train = [&](Words arguments) {
    arguments.insert(arguments.begin(), {"train", "--source", source, "--target", target, "--steps=30"});
    REQUIRE(run_heed(arguments).status == 0);
  };
  train({"--init", tiny_model(), "--out", other, "--learning-rate=0.003"});
  train({"--out", foreign, "--layers=1", "--width=8", "--tokenizer=char"});
  const Words both{"--model", other, "--ensemble"};

  // A blank target is one token, the end.
  const auto end = [](const Words& arguments) { return std::exp(std::stod(score("one two\n", "\n", arguments).out)); };
  CHECK(end({"--model", other}) != Approx(end({})).epsilon(0.1));
  CHECK(end(both) == Approx((end({}) + end({"--model", other})) / 2).epsilon(1e-4));

  const Outcome searched = translate({"--model", other, "--ensemble", "--format=json", "one two"});
  CHECK(searched.err.empty());
  const auto best = nlohmann::json::parse(searched.out)["hypotheses"][0];
  CHECK(std::stod(score("one two\n", best["text"].get<std::string>() + "\n", both).out) ==
        Approx(best["log_probability"].get<double>()).margin(1e-4));

  CHECK_THAT(translate({"--model", other, "one two"}).err, ContainsSubstring("or add --ensemble"));
  CHECK_THAT(translate({"--model", foreign, "--ensemble", "one"}).err, ContainsSubstring("cannot form an ensemble"));
  CHECK_THAT(translate({"--model", other, "--ensemble", "--ablate=cross:0", "one"}).err,
             ContainsSubstring("cannot be ablated or steered"));
  CHECK_THAT(run_heed({"eval", "--ensemble", "--model", other, "--text", source}).err,
             ContainsSubstring("is a translation model"));
}

TEST_CASE("translate streams, stops at a string, and takes min-p") {
  const Outcome whole = translate({"one two", "", "two one"});
  CHECK(translate({"--stream", "one two", "", "two one"}).out == whole.out);
  CHECK(translate({"--stream", "--beam=1", "--stop= ", "one two"}).out ==
        whole.out.substr(0, whole.out.find(' ')) + '\n');
  CHECK(translate({"--min-p=1", "--temperature=50", "one two"}).out == translate({"--beam=1", "one two"}).out);
  CHECK(translate({"--stream", "--format=json", "one"}).status == 2);
}

TEST_CASE("without cross-attention the source does not matter") {
  const Words blind = lines_of(
      translate({"--ablate=cross:0,cross:1:0", "--ablate=cross:1:1", "--max-length=9", "one two", "nine six"}).out);
  CHECK(blind.at(0) == blind.at(1));
  const Words scores =
      lines_of(score("one two\nnine six\n", "eins zwei\neins zwei\n", {"--ablate=cross:0,cross:1"}).out);
  CHECK(std::stod(scores.at(0)) == Approx(std::stod(scores.at(1))));
  for (const char* wrong : {"cross:2:0", "cross:0:2", "cross", "self:0:0", "cross:0:x", "cross:0,"}) {
    CHECK(translate({"--ablate", wrong, "one"}).status == 2);
  }
}

TEST_CASE("--output writes a file, but never over the input") {
  const Scratch scratch;
  const std::string input = scratch.write("in.txt", "one two\r\n");
  CHECK(translate({"--input", input, "--output", scratch / "out.txt"}).out.empty());
  CHECK(slurp(scratch / "out.txt") == "eins zwei\n");
  CHECK(translate({"--input", input, "--output", scratch / "./in.txt"}).status == 2);
  const Outcome missing = translate({"--input", scratch / "none.txt", "--output", scratch / "out.txt"});
  CHECK(missing.status == 1);
  CHECK_THAT(missing.err, ContainsSubstring("none.txt"));
  CHECK(slurp(scratch / "out.txt") == "eins zwei\n");
}

TEST_CASE("--output keeps the mode of the file that it replaces") {
  namespace fs = std::filesystem;
  const Scratch scratch;
  const std::string file = scratch.write("out.txt", "old");
  const auto mode = static_cast<fs::perms>(GENERATE(0600, 0664));
  fs::permissions(file, mode);
  translate({"one two", "--output", file});
  CHECK(slurp(file) == "eins zwei\n");
  CHECK(fs::status(file).permissions() == mode);
}

TEST_CASE("--output follows links, picks JSON by the name, and leaves nothing behind when stopped") {
  namespace fs = std::filesystem;
  const Scratch scratch;
  const std::string file = scratch.write("out.txt", "old");
  fs::create_symlink(file, scratch / "link.jsonl");
  CHECK(translate({"one two", "--output", scratch / "link.jsonl"}).status == 0);
  CHECK(nlohmann::json::parse(slurp(file)).at("translation") == "eins zwei");
  CHECK(translate({"one two", "--output=-"}).out == "eins zwei\n");
  CHECK(translate({"one two", "--output", tiny_model() + "/config.json"}).status == 2);
  CHECK_THAT(translate({file}).err, ContainsSubstring("pass --input"));

  Process process({"translate", "--model", tiny_model(), "--max-length=1", "--output", scratch / "new.txt"});
  process.write("one two\n");
  process.await_error_text("length limit");
  process.signal(SIGTERM);
  CHECK(process.finish().status == 128 + SIGTERM);
  CHECK(std::distance(fs::directory_iterator(fs::path(file).parent_path()), {}) == 2);
}

TEST_CASE("score prints one number a pair, blank ones too") {
  const Words lines = lines_of(score("one two\none two\none two\n\n", "eins zwei\nzwei eins\n\n\n").out);
  REQUIRE(lines.size() == 4);
  CHECK(std::stod(lines[0]) < 0);
  CHECK(std::stod(lines[1]) < std::stod(lines[0]) - 2);
  CHECK(std::stod(lines[2]) < std::stod(lines[0]) - 1);
}

TEST_CASE("score refuses unequal files and names a line that is too long") {
  const Outcome unequal = score("one\ntwo\nthree\n", "eins\nzwei\n");
  CHECK(unequal.status == 1);
  CHECK(unequal.out.empty());
  CHECK_THAT(unequal.err, ContainsSubstring("a.en") && ContainsSubstring("a.de"));
  CHECK_THAT(score("one\n" + repeated("two ", 5000), "eins\nzwei\n").err,
             ContainsSubstring("line 2: the source has 5001 tokens"));
}
