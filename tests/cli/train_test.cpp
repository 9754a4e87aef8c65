#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "store/model_folder.hpp"
#include "strings.hpp"
#include "training_run.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

TEST_CASE("the demo translates unseen sentences", "[train][demo][long]") {
  const Scratch scratch;
  const Outcome outcome = run_heed({"train", "--demo", "--out", scratch / "demo"});
  INFO(outcome.err << outcome.out);
  REQUIRE(outcome.status == 0);
  CHECK(std::stod(lines_of(outcome.out).at(1)) >= 98);
  CHECK(
      run_heed({"translate", "--model", scratch / "demo", "the king says that a small dog has chased the cats"}).out ==
      "der König sagt, dass ein kleiner Hund die Katzen gejagt hat\n");
}

TEST_CASE_METHOD(TrainingRun, "a short run reports in plain lines and is saved at its end", "[train]") {
  const Outcome outcome = train("model", {"--epochs=2", "--save-every=1000", "--log-every=5", "--holdout=0"});
  for (const auto* part : {"400 pairs kept", "vocabulary", "parameters", "expected"}) {
    CHECK_THAT(outcome.err, ContainsSubstring(part));
  }
  CHECK(outcome.err.find_first_of("\r\x1b") == std::string::npos);
  CHECK(translates("model"));
  CHECK_THAT(slurp(*this / "model/curves.svg"), ContainsSubstring("training loss"));

  // Each word ends in a space or a newline, and each line has an end token.
  const std::string text = slurp(*this / "train.de");
  CHECK(logged("model", "target_tokens").back() == 2 * (std::ranges::count(text, ' ') + 2 * 400));
  CHECK(logged("model", "loss").back() < logged("model", "loss").front());
  CHECK(std::ranges::is_sorted(logged("model", "seconds")));
}

TEST_CASE_METHOD(TrainingRun, "empty and overlong pairs are skipped, counted and reported", "[train]") {
  const Words flags = {"--steps=1", "--max-length=4"};
  write("train.en", "one two\n\none two\none two one two\none two\n");
  write("train.de", "eins zwei\neins\n \neins\neins zwei\n");
  CHECK_THAT(train("model", flags).err, ContainsSubstring("2 pairs kept") && ContainsSubstring("3 skipped") &&
                                            ContainsSubstring("2 with an empty side (first at line 2)") &&
                                            ContainsSubstring("1 longer than 4 tokens (first at line 4)"));
  CHECK_THAT(refusal("none", flags + Words{"--max-length=2"}), ContainsSubstring("no training pair is left"));
  write("train.de", "\n\n\n\n\n");
  CHECK_THAT(refusal("none", flags), ContainsSubstring("no pair has text on both sides"));
  CHECK_FALSE(fs::exists(path() / "none"));
}

TEST_CASE_METHOD(TrainingRun, "what cannot work is refused before anything is written", "[train]") {
  CHECK_THAT(refusal("model", {"--heads=3"}, 2), ContainsSubstring("3 heads do not divide"));
  CHECK_THAT(refusal("model", {"--steps=1", "--epochs=1"}, 2), ContainsSubstring("just one of"));
  CHECK_THAT(refusal("model", {"--source", *this / "absent"}), ContainsSubstring("absent"));
  CHECK_THAT(refusal("model", {"--target", write("short.de", "eins\nzwei\n")}),
             ContainsSubstring("400") && ContainsSubstring("short.de"));
  CHECK_THAT(refusal("model", {"--width=32768", "--layers=256"}), ContainsSubstring("GiB of memory"));
  CHECK_FALSE(fs::exists(path() / "model"));
  CHECK(run_heed({"train", "--demo"}).status == 2);
  CHECK_THAT(run_heed({"train", "--resume", "--out", *this / "model"}).err, ContainsSubstring("no checkpoint"));
  CHECK_THAT(refusal("model", {"--config", write("a.toml", "epochs = 3")}, 2),
             ContainsSubstring("a.toml: parse error at line 1"));
}

TEST_CASE_METHOD(TrainingRun, "a flag that can have no effect gets a warning", "[train]") {
  CHECK_THAT(train("a", {"--steps=1", "--holdout=0", "--patience=2"}).err, ContainsSubstring("--patience has no"));
  CHECK_THAT(train("d", {"--steps=1", "--warmup=2"}).err, ContainsSubstring("never reaches --learning-rate"));
  CHECK_THAT(train("c", {"--steps=1", "--dropout=0", "--r-drop=1"}).err, ContainsSubstring("--r-drop has no"));
  CHECK_THAT(train("b", {"--steps=1", "--holdout=5", "--valid-data", write("valid.tsv", "one two\teins zwei\n")}).err,
             ContainsSubstring("--holdout has no"));
}

TEST_CASE_METHOD(TrainingRun, "the saved average gives the score that was printed", "[train]") {
  const Words flags = {"--steps=300", "--valid-every=100", "--schedule=constant", "--learning-rate=0.01"};
  const Outcome outcome = train("model", flags + Words{"--average=30"});
  const std::string json = run_heed({"eval", "--model", *this / "model", "--source", *this / "model/valid.source.txt",
                                     "--reference", *this / "model/valid.target.txt", "--beam=1", "--format=json"})
                               .out;
  const auto figure = [](const std::string& text, const std::string& label) {
    return std::stod(text.substr(text.find_first_of("0123456789", text.find(label))));
  };
  CHECK(figure(json, "\"bleu\"") > 0);
  CHECK(figure(json, "\"bleu\"") == Approx(figure(outcome.out, "BLEU")).margin(0.01));
  CHECK(std::log(figure(json, "\"perplexity\"")) == Approx(figure(outcome.out, "validation loss")).margin(0.001));

  train("plain", flags + Words{"--average=0"});
  CHECK(logged("plain", "loss") == logged("model", "loss"));
  CHECK_FALSE(same_weights("plain", "model"));
}

TEST_CASE_METHOD(TrainingRun, "a run that stops improving ends early with its best model", "[train]") {
  const Words flags = worsening() + Words{"--steps=2000", "--warmup=10"};
  const Outcome outcome = train("model", flags + Words{"--patience=2"});
  CHECK_THAT(outcome.err, ContainsSubstring("Stopping early"));
  const std::vector<double> losses = logged("model", "valid_loss");
  REQUIRE(std::ranges::min_element(losses) == losses.end() - 3);
  const std::size_t best_step = 10 * (losses.size() - 2);
  CHECK_THAT(outcome.out, ContainsSubstring(fmt::format("model of step {} ", best_step)));
  train("paused", flags + Words{"--pause-at", std::to_string(best_step)});
  CHECK(same_weights("model", "paused"));
}

TEST_CASE_METHOD(TrainingRun, "R-Drop changes a run just where dropout makes the two passes differ", "[train]") {
  const auto last_loss = [&](const std::string& out, const Words& flags) {
    train(out, Words{"--steps=10", "--precision=float32", "--learning-rate=0.01"} + flags);
    return logged(out, "loss").back();
  };
  CHECK(last_loss("a", {"--dropout=0", "--r-drop=5"}) == Approx(last_loss("b", {"--dropout=0"})).epsilon(1e-3));
  CHECK(last_loss("c", {"--dropout=0.3", "--r-drop=5"}) > last_loss("d", {"--dropout=0.3", "--r-drop=0.001"}) + 0.01);
}

TEST_CASE_METHOD(TrainingRun, "token dropout hides the input of training, and not of validation", "[train]") {
  const Words flags = {"--steps=150", "--dropout=0", "--learning-rate=0.01", "--label-smoothing=0"};
  train("whole", flags);
  train("blanked", flags + Words{"--token-dropout=0.6"});
  CHECK(logged("blanked", "loss").back() > logged("whole", "loss").back() + 0.2);
  const auto unmoved = [&](const std::string& share) {
    train(share, {"--steps=1", "--learning-rate=1e-9", "--token-dropout=" + share});
    return logged(share, "valid_loss").back();
  };
  CHECK(unmoved("0.6") == Approx(unmoved("0")).epsilon(1e-4));
}

TEST_CASE_METHOD(TrainingRun, "a bidirectional run learns the way back, for its share of the steps", "[train]") {
  const auto way_back = [&](const std::string& out, const std::string& share) {
    train(out, {"--steps=400", "--dropout=0", "--learning-rate=0.01", "--log-every=1", "--bidirectional=" + share});
    return run_heed({"translate", "--model", *this / out, "drei"}).out;
  };
  CHECK(way_back("all", "1") == "three\n");
  CHECK(way_back("none", "0") != "three\n");
  way_back("half", "0.5");
  const std::vector<double> all = logged("all", "loss"), half = logged("half", "loss");
  CHECK(std::ranges::mismatch(all, half).in1 - all.begin() == 200);
  CHECK_THAT(refusal("two", {"--bidirectional=0.5", "--separate-vocab"}, 2), ContainsSubstring("one vocabulary"));
}

TEST_CASE_METHOD(TrainingRun, "a long run starts in both directions unless its sides look alike", "[train]") {
  const Words flags = {"--epochs=80", "--pause-at=1"};
  CHECK_THAT(train("two", flags).err, ContainsSubstring("both ways for 30%"));
  write("train.de", slurp(*this / "train.en"));
  CHECK_THAT(train("one", flags).err, ContainsSubstring("R-Drop") && !ContainsSubstring("both ways"));
}

TEST_CASE_METHOD(TrainingRun, "a time budget ends the run with the rate decayed", "[train]") {
  train("model", {"--minutes=0.02", "--log-every=1"});
  const std::vector<double> rates = logged("model", "learning_rate");
  CHECK(rates.back() < std::ranges::max(rates) / 2);
  CHECK(translates("model"));
}

TEST_CASE_METHOD(TrainingRun, "saved settings repeat a run, and flags win over them", "[train]") {
  train("model", {"--steps=6"});
  const Words repeat = {"train", "--config", *this / "model/settings.json", "--threads=2", "--out"};
  REQUIRE(run_heed(repeat + Words{*this / "again"}).status == 0);
  CHECK(same_weights("again", "model"));
  REQUIRE(run_heed(repeat + Words{*this / "other", "--seed=2"}).status == 0);
  CHECK_FALSE(same_weights("other", "model"));
}

TEST_CASE_METHOD(TrainingRun, "flags shape the model and its vocabularies", "[train]") {
  const auto shape = [&](std::string_view out, const Words& flags) {
    train(out, flags + Words{"--steps=1"});
    CHECK(translates(out));
    return heed::open_model(*this / out).config;
  };
  const heed::ModelConfig joint = shape("joint", {});
  CHECK((joint.share_embeddings && joint.tie_output));
  CHECK(joint.source_vocabulary == 4 + 20);
  CHECK(shape("separate", {"--separate-vocab"}).vocabulary == 4 + 10);
  CHECK(shape("valid",
              {"--valid-data", write("valid.tsv", "zero one\tnull eins\nzero two\tnull zwei\n"), "--vocab-from-valid"})
            .source_vocabulary == 4 + 22);
  CHECK_FALSE(shape("mixed", {"--source-tokenizer=char", "--target-tokenizer=unigram"}).share_embeddings);

  const heed::ModelConfig other =
      shape("other", {"--separate-embeddings", "--untied-output", "--norm=post", "--decoder-layers=2", "--head-dim=4"});
  CHECK_FALSE((other.share_embeddings || other.tie_output));
  CHECK(other.norm == heed::NormPlacement::post);
  CHECK((other.encoder_layers == 1 && other.layers == 2 && other.head_size() == 4));
}

TEST_CASE_METHOD(TrainingRun, "--init starts from a model and keeps its shape", "[train]") {
  const auto tune = [&](std::string_view out, const std::string& model, const Words& more) {
    return run_heed(Words{"train", "--source", *this / "train.en", "--target", *this / "train.de", "--steps=4",
                          "--init", model, "--out", *this / out} +
                    more);
  };
  REQUIRE(tune("tuned", tiny_model(), {"--pause-at=2"}).status == 0);
  REQUIRE(tune("tuned", tiny_model(), {"--resume"}).status == 0);
  CHECK(logged("tuned", "valid_exact_match").back() > 80);

  const Outcome greek =
      run_heed({"train", "--source", *this / "train.en", "--target", write("train.el", repeated("ένα δύο\n", 400)),
                "--steps=4", "--init", tiny_model(), "--out", *this / "greek"});
  CHECK_THAT(greek.err, ContainsSubstring("of the target tokens are unknown") && !ContainsSubstring("source tokens"));

  const Outcome wider = tune("wider", tiny_model(), {"--width=64"});
  CHECK(wider.status == 2);
  CHECK_THAT(wider.err, ContainsSubstring("--width was 32"));

  train("post", {"--steps=2", "--norm=post", "--tokenizer=bpe"});
  REQUIRE(
      run_heed({"export", "--model", *this / "post", "--format=huggingface", "--output", *this / "marian"}).status ==
      0);
  REQUIRE(tune("from-marian", *this / "marian", {}).status == 0);
  CHECK(translates("from-marian"));
}
