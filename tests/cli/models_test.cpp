// Model folders on the command line: `heed info`, `heed export`, `--init`, and folders from earlier versions.
#include "catch.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

namespace {

double log_probability(const std::string& model, const std::string& source, const std::string& target) {
  const Scratch scratch;
  const Outcome outcome = run_heed({"score", "--model", model, "--source", scratch.write("source", source), "--target",
                                    scratch.write("target", target)});
  REQUIRE(outcome.status == 0);
  return std::stod(outcome.out);
}

}  // namespace

TEST_CASE("a folder of format version 1 still translates, and checkpoints of each version resume") {
  const FixtureCopy copy("format-1");
  if (GENERATE(1, 2) == 2) copy.write("model/checkpoint/state.safetensors", slurp(fixture("checkpoint-2.safetensors")));
  const std::string model = copy / "model";
  CHECK(run_heed({"translate", "--model", model, "three one five"}).out == "drei eins fünf\n");
  CHECK(log_probability(model, "three one five", "drei eins fünf") == Approx(-0.4128).margin(1e-3));

  const Outcome resumed = run_heed({"train", "--data", copy / "pairs.tsv", "--out", model, "--resume", "--threads=1"});
  REQUIRE(resumed.status == 0);
  CHECK_THAT(resumed.err, ContainsSubstring("after step 120") && ContainsSubstring("step 1210"));
  // Ten steps at the end of the schedule move the model little, if weights and moments were read into their places.
  CHECK(log_probability(model, "three one five", "drei eins fünf") == Approx(-0.4128).margin(0.02));
}

TEST_CASE("a MarianMT model can be fine-tuned and exported again") {
  const Scratch scratch;
  const std::string source = "two children read a book\n";
  const std::string target = "zwei kinder lesen ein buch\n";
  const std::string pair = scratch.write("pair.tsv", replaced(source, "\n", "\t") + target);
  const Outcome trained =
      run_heed({"train", "--init", fixture("marian"), "--data", pair, "--valid-data", pair, "--out", scratch / "tuned",
                "--steps=60", "--learning-rate=0.02", "--batch-tokens=32", "--keep=last", "--threads=1"});
  REQUIRE(trained.status == 0);
  const double tuned = log_probability(scratch / "tuned", source, target);
  CHECK(tuned > log_probability(fixture("marian"), source, target) + 10);

  const Outcome exported = run_heed({"export", "--model", scratch / "tuned", "--output", scratch / "exported"});
  REQUIRE(exported.status == 0);
  CHECK(exported.err.empty());
  CHECK(log_probability(scratch / "exported", source, target) == Approx(tuned).margin(1e-3));
}

TEST_CASE("info describes the machine, or a model and its training") {
  CHECK_THAT(run_heed({"info", "--threads=3"}).out, ContainsSubstring("instruction set") && ContainsSubstring("BLAS") &&
                                                        ContainsSubstring("threads          3\n"));
  const Outcome outcome = run_heed({"info", "--model", fixture("format-1/model")});
  REQUIRE(outcome.status == 0);
  for (const char* fact : {"5,968", "1 encoder, 1 decoder", "bpe, 87 tokens", "1,200 steps", "80,576 target tokens",
                           "best validation  BLEU 100.00, loss 0.123"}) {
    CHECK_THAT(outcome.out, ContainsSubstring(fact));
  }
}

TEST_CASE("info describes a pretrained model") {
  const Outcome outcome = run_heed({"info", "--model", fixture("t5-gated")});
  REQUIRE(outcome.status == 0);
  for (const char* fact : {"2 encoder, 3 decoder", "4 of size 3", "12, gated gelu_tanh", "pre (rms)", "relative",
                           "output untied", "no history"}) {
    CHECK_THAT(outcome.out, ContainsSubstring(fact));
  }
}

TEST_CASE("export leaves a folder that is not empty alone, and leaves nothing if the disk is full") {
  const Scratch scratch;
  const std::vector<std::string> call{"export", "--model", fixture("marian"), "--output", scratch.path()};
  CHECK(run_heed(call, "", {.file_size_limit = 1000}).status == 1);
  CHECK(fs::is_empty(scratch.path()));

  REQUIRE(run_heed(call).status == 0);
  scratch.write("config.json", "edited");
  const Outcome again = run_heed(call);
  CHECK(again.status == 1);
  CHECK_THAT(again.err, ContainsSubstring("not empty"));
  CHECK(slurp(scratch / "config.json") == "edited");
}

TEST_CASE("export warns about a start embedding that CTranslate2 would drop") {
  const Scratch scratch;
  const Outcome outcome = run_heed({"export", "--model", fixture("marian-legacy"), "--output", scratch.path()});
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.err, ContainsSubstring("CTranslate2 starts from zeros"));
}
