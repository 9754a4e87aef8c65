// Parquet through the one reader. Without its module, the suite of `data` checks the message.
#include "catch.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"

namespace heed::test {

TEST_CASE("Parquet gives the rows of its JSON Lines, with the names of its classes") {
  const Scratch scratch;
  const std::string file = fixture("fine-tuning/rows.parquet"), model = fixture("architectures/bert-text");
  const std::string lines = scratch.write("rows.jsonl", R"({"text": "two children read a book", "label": "low"}
      {"text": "ein hund", "label": "high"}
      {"text": "the green field and the three old cats drink coffee", "label": "low"})");
  const auto scores = [&](const std::string& data, std::string_view input = "") {
    const Outcome outcome = run_heed({"eval", "-m", model, "--data", data}, input);
    return outcome.out.substr(0, outcome.out.find("Labels that")) + outcome.err;
  };
  CHECK_THAT(scores(lines), ContainsSubstring("Accuracy"));
  CHECK(scores(file) == scores(lines));
  CHECK(scores("-", slurp(file)) == scores(lines));
  CHECK_THAT(run_heed({"train", "--text", file, "--steps=1", "--out", scratch / "out"}).err,
             ContainsSubstring("3 conversations"));
  CHECK_THAT(scores(scratch.write("cut.parquet", slurp(file).substr(0, 300))),
             ContainsSubstring("cut.parquet:1: the Parquet file is damaged"));
}

}  // namespace heed::test
