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
  const auto corpora = nlohmann::json::parse(slurp("metrics/expected.json"));
  REQUIRE(!corpora.empty());
  for (const auto& corpus : corpora) {
    const Scratch scratch;
    const auto file = [&](const nlohmann::json& lines, const std::string& name) {
      std::string text;
      for (const auto& line : lines) text += line.get<std::string>() + '\n';
      return scratch.write(name, text);
    };
    Words call{"eval", "--format=json", "--hypothesis", file(corpus.at("hypotheses"), "output")};
    for (const auto& set : corpus.at("references"))
      call.push_back("--reference=" + file(set, std::to_string(call.size())));
    if (corpus.at("lowercase")) call.emplace_back("--lowercase");
    for (const std::string tokenizer : {"13a", "none", "char", "zh", "intl"}) {
      INFO(corpus.at("name") << tokenizer);
      const auto scores = nlohmann::json::parse(run_heed(call + Words{"--tokenize", tokenizer}).out);
      const auto check = [&](const std::string& key, const std::vector<double>& expected) {
        CHECK(scores.at(key).get<double>() == Approx(expected[0]).margin(1e-3));
        CHECK(scores.at(key + "_interval").at("mean").get<double>() == Approx(expected[1]).margin(1e-3));
        CHECK(scores.at(key + "_interval").at("margin").get<double>() == Approx(expected[2]).margin(1e-3));
      };
      check("bleu", corpus.at(tokenizer));
      check("chrf", corpus.at("chrf"));
      check("chrf_plus_plus", corpus.at("chrf++"));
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
  CHECK_THAT(eval("A\n", "a\n", {"--lowercase"}).out, ContainsSubstring("case:lc") && ContainsSubstring("± 0.00"));
  CHECK_THAT(eval("a\n", "a\n", {"--resamples=0"}).out, !ContainsSubstring("±"));
}

TEST_CASE("eval finds the words of Chinese and Japanese, and warns if told to use 13a") {
  const Outcome chinese = eval("狗在街上走\n", "狗在街上跑\n");
  CHECK(chinese.err.empty());
  // The precisions are 4/5, 3/4, 2/3 and 1/2.
  CHECK_THAT(chinese.out, ContainsSubstring("66.87") && ContainsSubstring("tok:zh"));
  CHECK_THAT(eval("犬が走る\n", "犬が走る\n").out,
             ContainsSubstring("BLEU        100.00") && ContainsSubstring("tok:char"));
  CHECK_THAT(eval("犬が走る\n", "犬が走る\n", {"--tokenize=13a"}).err, ContainsSubstring("--tokenize char"));
  CHECK(eval("狗在跑\n", "狗在街上跑\n", {"--tokenize=zh"}).err.empty());
}

TEST_CASE("eval says why BLEU is 0 on single words") {
  CHECK_THAT(eval("ging\nsagte\n", "ging\nsagte\n").err, ContainsSubstring("no reference has four words"));
  CHECK(eval("ging\nsagte\n", "ging\nsagte\n", {"--tokenize=char"}).err.empty());
}

TEST_CASE("eval refuses what it cannot score") {
  const Outcome unequal = eval("a\nb\nc\n", "a\nb\n");
  CHECK(unequal.status == 1);
  CHECK(unequal.out.empty());
  CHECK_THAT(unequal.err, ContainsSubstring("standard input has 3 lines") && ContainsSubstring("right.de has 2 lines"));
  CHECK(eval("", "").status == 1);
  const Scratch scratch;
  CHECK_THAT(eval("a\n", "a\n", {"--reference", scratch.write("more.de", "a\nb\n")}).err,
             ContainsSubstring("more.de has 2 lines"));
  CHECK(eval("a\n", "a\n", {"--columns=1,2"}).status == 2);
  CHECK(run_heed({"eval", "--data", "pairs.tsv"}).status == 2);
  CHECK(eval("a\n", "a\n", {"--tokenize=ja-mecab"}).status == 2);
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

TEST_CASE("a table of pairs serves as two files do") {
  const Scratch scratch;
  const std::string source = scratch.write("a.en", "one two three\nfive six\n");
  const std::string target = scratch.write("a.de", "eins zwei drei\nsechs fünf\n");
  const std::string output = scratch.write("output", "eins zwei\nsechs fünf\n");
  const std::string table =
      scratch.write("a.csv", "de,en,mt\neins zwei drei,one two three,eins zwei\nsechs fünf,five six,sechs fünf\n");
  const Words data{"--data", table, "--columns=en,de"};
  for (const std::string command : {"eval", "score", "align", "heads"}) {
    CAPTURE(command);
    const Words call{command, "--model", tiny_model()};
    const Outcome outcome = run_heed(call + data);
    CHECK(outcome.status == 0);
    CHECK(outcome.out ==
          run_heed(call + Words{"--source", source, command == "eval" ? "--reference" : "--target", target}).out);
    CHECK(run_heed(call + data + Words{"--source", source}).status == 2);
    CHECK(run_heed(call).status == 2);
  }
  const std::string scores = run_heed({"eval", "--hypothesis", output, "--reference", target}).out;
  CHECK_THAT(scores, ContainsSubstring("Exact match  50.00"));
  CHECK(run_heed(Words{"eval", "--hypothesis", output} + data).out == scores);
  CHECK(run_heed({"eval", "--data", table, "--columns=mt,de"}).out == scores);
}

TEST_CASE("score takes a pair on the command line") {
  const Words call{"score", "--model", tiny_model()};
  const Outcome outcome = run_heed(call + Words{"one two", "eins zwei"});
  CHECK(outcome.status == 0);
  CHECK(outcome.out == run_heed(call + Words{"--data", "-"}, "one two\teins zwei\n").out);
  CHECK(run_heed(call + Words{"one two"}).status == 2);
  CHECK(run_heed(call + Words{"one", "eins", "--data", "-"}).status == 2);
}
