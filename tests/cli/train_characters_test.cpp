// Characters that a translator's vocabulary could lose.
#include <heed/tokenizer.hpp>

#include "strings.hpp"
#include "training_run.hpp"

using namespace heed::test;

TEST_CASE_METHOD(TrainingRun, "characters outside the vocabulary's sample get tokens") {
  write("train.en", replaced(slurp(*this / "train.en"), "\n", "\n犬 "));
  write("train.de", replaced(slurp(*this / "train.de"), "\n", "\nЖe\u0301 "));
  train("model", {GENERATE("--tokenizer=bpe", "--tokenizer=unigram", "--tokenizer=char"), "--vocab-sample=20",
                  "--holdout=0", "--steps=1"});
  const auto tokenizer = heed::Tokenizer::load(*this / "model");
  CHECK(tokenizer.decode(tokenizer.encode("犬 Жé")) == "犬 Жé");
}

TEST_CASE_METHOD(TrainingRun, "a model writes the no-break spaces of its targets") {
  write("train.en", repeated("stop now !\ngo\u00A0on\n", 20));
  write("train.de", repeated("arrête\u00A0!\nva\u202F; va\n", 20));
  train("model", {"--tokenizer=bpe", "--holdout=0", "--steps=150", "--dropout=0"});
  CHECK(run_heed({"translate", "--model", *this / "model"}, "stop\u00A0now !\ngo on\n").out ==
        "arrête\u00A0!\nva\u202F; va\n");
}
