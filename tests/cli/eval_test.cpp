#include <cmath>
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"
#include "tiny_model.hpp"

using namespace heed::test;

namespace {

Outcome eval(const std::string& hypotheses, const std::string& references, Words arguments = {}) {
  const Scratch scratch;
  arguments.insert(arguments.begin(),
                   {"eval", "--hypothesis", "-", "--reference", scratch.write("right.de", references)});
  return run_heed(arguments, hypotheses);
}

}  // namespace

TEST_CASE("eval gives sacreBLEU's scores, with empty lines kept aligned") {
  const auto corpora = nlohmann::json::parse(slurp("text/expected/metrics.json"));
  REQUIRE(!corpora.empty());
  for (const auto& corpus : corpora) {
    const auto file = [&](const char* side) {
      std::string text;
      for (const auto& line : corpus.at(side)) text += line.get<std::string>() + '\n';
      return text;
    };
    for (const char* tokenizer : {"13a", "none", "char"}) {
      INFO(corpus.at("name") << tokenizer);
      const auto scores = nlohmann::json::parse(
          eval(file("hypotheses"), file("references"), {"--format=json", "--tokenize", tokenizer}).out);
      CHECK(scores.at("bleu").get<double>() == Approx(corpus.at("bleu").at(tokenizer).get<double>()).margin(1e-3));
      CHECK(scores.at("chrf").get<double>() == Approx(corpus.at("chrf").get<double>()).margin(1e-3));
      CHECK_FALSE(scores.contains("perplexity"));
    }
  }
}

TEST_CASE("eval prints its settings") {
  const Outcome outcome = eval("a b c d\nx\n", "a b c d\r\ny");
  CHECK(outcome.status == 0);
  CHECK(outcome.err.empty());
  CHECK_THAT(outcome.out, ContainsSubstring("tok:13a|smooth:exp") && ContainsSubstring("nc:6|nw:0"));
  CHECK_THAT(outcome.out, ContainsSubstring("Exact match  50.00"));
  CHECK_THAT(eval("a b .\n", "a b .\n").err, ContainsSubstring("--tokenize none"));
}

TEST_CASE("eval refuses what it cannot score") {
  const Outcome unequal = eval("a\nb\nc\n", "a\nb\n");
  CHECK(unequal.status == 1);
  CHECK(unequal.out.empty());
  CHECK_THAT(unequal.err, ContainsSubstring("standard input has 3 lines") && ContainsSubstring("right.de has 2 lines"));
  CHECK(eval("", "").status == 1);
  CHECK(eval("a\n", "a\n", {"--tokenize=intl"}).status == 2);
  CHECK(eval("a\n", "a\n", {"--beam=2"}).status == 2);
  CHECK(run_heed({"eval", "--reference", "right.de"}).status == 2);
  CHECK(run_heed({"eval", "--reference", "right.de", "--model", "model"}).status == 2);
}

TEST_CASE("eval with a model scores what translate prints, and its perplexity follows from score") {
  const Scratch scratch;
  const std::string references = "eins zwei drei vier\n\nzehn neun\n";
  const std::string source = scratch.write("a.en", "one two three four\nfive six\nten nine\n");
  const std::string reference = scratch.write("a.de", references);
  const Outcome outcome =
      run_heed({"eval", "--model", tiny_model(), "--source", source, "--reference", reference, "--format=json"});
  REQUIRE(outcome.status == 0);
  auto scores = nlohmann::json::parse(outcome.out);

  double log_probability = 0;
  for (const std::string& line :
       lines_of(run_heed({"score", "--model", tiny_model(), "--source", source, "--target", reference}).out))
    log_probability += std::stod(line);
  constexpr int words_and_end_tokens = 6 + 3;
  CHECK(scores.at("perplexity").get<double>() ==
        Approx(std::exp(-log_probability / words_and_end_tokens)).epsilon(1e-3));

  scores.erase("perplexity");
  const std::string translations = run_heed({"translate", "--model", tiny_model(), "--input", source}).out;
  CHECK(scores.dump() == nlohmann::json::parse(eval(translations, references, {"--format=json"}).out).dump());
  CHECK(scores.at("exact_match").get<double>() == Approx(200.0 / 3).margin(1e-3));
}
