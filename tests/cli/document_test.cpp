// Lines as paragraphs, and the warnings where they are not.
#include <set>

#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"
#include "tiny_model.hpp"

using namespace heed::test;

namespace {

Outcome run_translate(const Words& arguments, std::string_view input = "") {
  return run_heed(Words{"translate", "--model", tiny_model()} + arguments, input);
}

}  // namespace

TEST_CASE("a document keeps its layout, and each sentence is translated") {
  const Outcome outcome = run_translate(
      {"--document"}, "  - one two three four. five six seven!  eight nine\n\n \t\n2) ten one | two six\n");
  CHECK(outcome.out == "  - eins zwei drei vier. fünf sechs sieben!  acht neun\n\n \t\n2) zehn eins | zwei sechs\n");
  CHECK(outcome.err.empty());
}

TEST_CASE("a model that has never seen a tag or a placeholder carries them over") {
  const auto [source, expected] = GENERATE(table<std::string, std::string>({
      {"one <b>two <i>three</i></b> four", "eins <b>zwei <i>drei</i></b> vier"},
      {"one two https://example.org/a?b=1 three", "eins zwei https://example.org/a?b=1 drei"},
      {"{count} five %s six desk@example.org", "{count} fünf %s sechs desk@example.org"},
      {"seven 😍 eight Łódź nine 川", "sieben 😍 acht Łódź neun 川"},
      {"THREE {Name} FIVE SIX", "DREI {Name} FÜNF SECHS"},
  }));
  CHECK(run_translate({source}).out == expected + "\n");
}

TEST_CASE("subword models keep every span of a document, whatever they write") {
  const std::string model = GENERATE("marian", "t5", "format-1/model");
  const std::string line = ">>de<< one <b>two</b> {n} 😍. Three www.example.org four.";
  const Outcome outcome =
      run_heed({"translate", "--model", fixture(model), "--document", "--n-best=2", "--max-length=12", line});
  REQUIRE(lines_of(outcome.out).size() == 2);
  for (const std::string& row : lines_of(outcome.out)) {
    for (const char* span : {"<b>", "</b>", "{n}", "😍", "www.example.org"})
      CHECK((row.find(span) != row.npos && row.find(span) == row.rfind(span)));
  }
}

TEST_CASE("with --no-document a warning names the line and what was at risk, in JSON too") {
  const auto [source, warning] = GENERATE(table<std::string, std::string>({
      {"one two. three four.", "several sentences, and the model may drop some; --document"},
      {"one <b>two</b> {n}", "--document would keep: <b> </b> {n}"},
      {"one 😍 two 川", "--document would carry over: 😍 川"},
      {"one 1,250 two", "a number is changed or missing in the translation: 1,250"},
  }));
  const Outcome outcome = run_translate({"--format=json", "--no-document"}, "one two\n" + source);
  CHECK_THAT(outcome.err,
             ContainsSubstring("input:2: ") && ContainsSubstring(warning) && !ContainsSubstring("input:1"));
  CHECK_THAT(nlohmann::json::parse(lines_of(outcome.out).at(1)).at("warnings").dump(), ContainsSubstring(warning));
}

TEST_CASE("many warnings of one kind are summed up") {
  std::string input;
  for (int i = 0; i < 30; ++i) input += "one two " + std::to_string(i) + "\n";
  const Outcome outcome = run_translate({"--format=json", "--no-document"}, input + "one. two.\n");
  CHECK_THAT(outcome.err, ContainsSubstring("input:10: a number") && !ContainsSubstring("input:11: a number"));
  CHECK_THAT(outcome.err, ContainsSubstring("30 lines in all (--format json lists them): a number is changed"));
  CHECK_THAT(outcome.err, ContainsSubstring("input:31: the line has several"));
  CHECK_THAT(lines_of(outcome.out).at(29), ContainsSubstring("missing in the translation: 29"));
}

TEST_CASE("an n-best list of subwords has distinct texts") {
  const Outcome outcome = run_heed({"translate", "--model", fixture("format-1/model"), "--n-best=60", "one two"});
  std::set<std::string> texts;
  for (const std::string& row : lines_of(outcome.out)) texts.insert(row.substr(row.rfind('\t')));
  CHECK(texts.size() == 60);
}

TEST_CASE("eval splits a paragraph too, unless it is told not to") {
  const Scratch scratch;
  const Words eval{"eval",
                   "--model",
                   tiny_model(),
                   "--format=json",
                   "--resamples=0",
                   "--source",
                   scratch.write("a.en", "one two three. four five six. seven eight\n"),
                   "--reference",
                   scratch.write("a.de", "eins zwei drei. vier fünf sechs. sieben acht\n")};
  CHECK(nlohmann::json::parse(run_heed(eval).out)["exact_match"] == 100);
  CHECK(nlohmann::json::parse(run_heed(eval + Words{"--no-document"}).out)["exact_match"] == 0);
}

TEST_CASE("a published model takes paragraphs if it translates, and otherwise whole lines without warnings") {
  const std::string line = "Two children read 12 books. A woman reads <b>a book</b>.";
  const auto with = [&](const std::string& model, const Words& more) {
    return run_heed(Words{"translate", "--model", fixture(model), "--max-length=5", "--format=json", line} + more).out;
  };
  CHECK(with("marian", {}) == with("marian", {"--document"}));
  CHECK(with("t5", {"--prefix=translate to de:"}) == with("t5", {"--prefix=translate to de:", "--document"}));
  const std::string summary = with("t5", {"--prefix=summarize:"});
  CHECK(summary == with("t5", {"--prefix=summarize:", "--no-document"}));
  CHECK(summary != with("t5", {"--prefix=summarize:", "--document"}));
  CHECK_THAT(summary, !ContainsSubstring("--document") && !ContainsSubstring("a number"));
}

TEST_CASE("training records that a model writes labels, and an export keeps that") {
  const Scratch scratch;
  const NumeralText text = numeral_text(200, 2);
  REQUIRE(run_heed({"train", "--source", scratch.write("a.en", text.source), "--target",
                    scratch.write("a.de", repeated("yes\nno\n", 100)), "--out", scratch / "model", "--layers=1",
                    "--width=8", "--heads=2", "--steps=30", "--blocks=original", "--norm=post", "--tokenizer=bpe"})
              .status == 0);
  REQUIRE(run_heed({"export", "--model", scratch / "model", "--output", scratch / "marian"}).status == 0);
  for (const char* name : {"model", "marian"}) {
    const Words command{"translate", "--model", scratch / name, "--format=json", "one two. three 4."};
    CHECK(run_heed(command).out == run_heed(command + Words{"--no-document"}).out);
    CHECK_THAT(run_heed(command).err, !ContainsSubstring("sentences") && !ContainsSubstring("a number"));
  }
}
