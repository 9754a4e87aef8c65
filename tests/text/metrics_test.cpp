#include "text/metrics/metrics.hpp"

#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "catch.hpp"
#include "saved.hpp"

using namespace heed;
using namespace heed::test;

// tools/reference/text_values.py writes the expected values.
TEST_CASE("BLEU and chrF equal sacreBLEU's") {
  const auto corpora = nlohmann::json::parse(slurp("text/expected/metrics.json"));
  REQUIRE(!corpora.empty());
  for (const auto& corpus : corpora) {
    const auto hypotheses = corpus.at("hypotheses").get<Lines>();
    const auto references = corpus.at("references").get<Lines>();
    INFO(corpus.at("name"));
    CHECK(chrf(hypotheses, references) == Approx(corpus.at("chrf").get<double>()).margin(1e-4));
    for (const char* tokenizer : {"13a", "none", "char"}) {
      CAPTURE(tokenizer);
      CHECK(bleu(hypotheses, references, parse_bleu_tokenizer(tokenizer)).score ==
            Approx(corpus.at("bleu").at(tokenizer).get<double>()).margin(1e-4));
    }
  }
}

TEST_CASE("exact match overlooks the form of spaces and accents, but not case") {
  CHECK(exact_match(Lines{" la\u0308uft\u00A0 weg", "Dog", "a b", ""}, Lines{"läuft weg", "dog", "ab", ""}) == 50);
}

TEST_CASE("unequal numbers of lines are not scored") {
  CHECK_THROWS_AS(bleu(Lines{"a"}, Lines{"a", "b"}), Error);
  CHECK_THROWS_AS(chrf(Lines{"a"}, Lines{}), Error);
  CHECK_THROWS_AS(exact_match(Lines{}, Lines{"a"}), Error);
}
