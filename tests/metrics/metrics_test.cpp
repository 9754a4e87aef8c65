#include "metrics/metrics.hpp"

#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;
using namespace heed::test;
using Lines = std::vector<std::string>;

// tools/reference/text_values.py writes the expected values.
TEST_CASE("BLEU, chrF, chrF++ and their intervals equal sacreBLEU's") {
  const auto corpora = nlohmann::json::parse(slurp("metrics/expected.json"));
  REQUIRE(!corpora.empty());
  for (const auto& corpus : corpora) {
    const auto hypotheses = corpus.at("hypotheses").get<Lines>();
    const auto references = corpus.at("references").get<std::vector<Lines>>();
    const bool lowercase = corpus.at("lowercase");
    const auto check = [&](const Metric& metric, const char* key) {
      CAPTURE(corpus.at("name").dump(), lowercase, key);
      const auto expected = corpus.at(key).get<std::vector<double>>();
      const ConfidenceInterval interval = metric.interval.value_or(ConfidenceInterval{-1, -1});
      CHECK(metric.score == Approx(expected[0]).margin(1e-4));
      CHECK(interval.mean == Approx(expected[1]).margin(1e-4));
      CHECK(interval.margin == Approx(expected[2]).margin(1e-4));
    };
    for (const char* name : {"13a", "none", "char", "zh", "intl"}) {
      const BleuTokenizer tokenizer = parse_bleu_tokenizer(name);
      const CorpusMetrics metrics = corpus_metrics(hypotheses, references, {tokenizer, lowercase, 1000});
      check(metrics.bleu, name);
      check(metrics.chrf, "chrf");
      check(metrics.chrf_plus_plus, "chrf++");
      if (references.size() == 1 && !lowercase)
        CHECK(bleu(hypotheses, references[0], tokenizer).score == metrics.bleu.score);
    }
  }
}

TEST_CASE("Chinese and Japanese are told from text with spaces") {
  CHECK(bleu_tokenizer_for(Lines{"Tom的狗在街上跑。"}) == BleuTokenizer::chinese);
  CHECK(bleu_tokenizer_for(Lines{"犬が走っている。"}) == BleuTokenizer::character);
  CHECK(bleu_tokenizer_for(Lines{"The sign 狗 means dog.", "개가 달린다."}) == BleuTokenizer::v13a);
}

TEST_CASE("exact match overlooks the form of spaces and accents, but not case") {
  CHECK(exact_match(Lines{" la\u0308uft\u00A0 weg", "Dog", "a b", ""}, Lines{"läuft weg", "dog", "ab", ""}) == 50);
  const std::vector<Lines> references{{"a", "b", "c", "d"}, {"x", "y", "z", "d"}};
  CHECK(corpus_metrics(Lines{"a", "y", "Z", "e"}, references).exact_match == 50);
  CHECK(corpus_metrics(Lines{"a", "y", "Z", "e"}, references, {.lowercase = true}).exact_match == 75);
}

TEST_CASE("unequal numbers of lines are not scored") {
  CHECK_THROWS_AS(bleu(Lines{"a"}, Lines{"a", "b"}), Error);
  CHECK_THROWS_AS(corpus_metrics(Lines{"a"}, std::vector{Lines{"a"}, Lines{}}), Error);
  CHECK_THROWS_AS(exact_match(Lines{}, Lines{"a"}), Error);
}
