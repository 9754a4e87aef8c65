// Nothing is lost, however a run is stopped.
#include <chrono>
#include <csignal>
#include <thread>

#include "store/formats/safetensors.hpp"
#include "strings.hpp"
#include "train/checkpoint.hpp"
#include "training_run.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

namespace {

const Words eight_steps = {"--steps=8", "--average=4", "--valid-every=3", "--log-every=5"};

/// Takes the endless run in `broken` a little past its checkpoint, and compares it with one that was never stopped.
void check_resumes_exactly(const TrainingRun& run) {
  const Words pause = {"--pause-at", std::to_string(heed::Checkpoint(run.checkpoint("broken")).state.step + 9)};
  run.train("broken", endless + pause + Words{"--resume"});
  run.train("whole", endless + pause + Words{"--save-every=1000000"});
  CHECK(run.same_weights("broken", "whole"));
  CHECK(run.logged("broken", "step") == run.logged("whole", "step"));
  CHECK(run.logged("broken", "loss") == run.logged("whole", "loss"));
}

}  // namespace

TEST_CASE_METHOD(TrainingRun, "a run stopped at step 4 of 8 resumes to the same bytes", "[train]") {
  const Words flags = eight_steps + Words{"--keep", GENERATE("loss", "last")};
  train("whole", flags);
  CHECK_THAT(train("broken", flags + Words{"--pause-at=4"}).err, ContainsSubstring("--resume"));
  CHECK(logged("broken", "step").back() == 4);
  CHECK_FALSE(same_weights("broken", "whole"));

  SECTION("with the same command") { train("broken", flags + Words{"--resume"}); }
  SECTION("with no flag but the folder") {
    CHECK(run_heed({"train", "--out", *this / "broken", "--resume", "--threads=2"}).status == 0);
  }
  SECTION("if it was killed between its checkpoint and its model") {
    fs::remove(path() / "broken/config.json");
    fs::remove(path() / "broken/model.safetensors");
    train("broken", flags + Words{"--resume"});
  }
  CHECK(same_weights("broken", "whole"));
  CHECK(logged("broken", "step") == std::vector<double>{3, 5, 6, 8});
  for (const auto* key : {"loss", "target_tokens", "valid_loss"}) CHECK(logged("broken", key) == logged("whole", key));
}

TEST_CASE_METHOD(TrainingRun, "the best model outlasts a pause, unless it is deleted", "[train]") {
  const Words flags = worsening() + Words{"--steps=60", "--save-every=1000"};
  CHECK_THAT(train("whole", flags).out, ContainsSubstring("model of step 10 "));
  train("broken", flags + Words{"--pause-at=25"});
  SECTION("kept") {
    CHECK_THAT(train("broken", flags + Words{"--resume"}).out, ContainsSubstring("model of step 10 "));
    CHECK(same_weights("broken", "whole"));
  }
  SECTION("deleted") {
    fs::remove(path() / "broken/config.json");
    fs::remove(path() / "broken/model.safetensors");
    const Outcome outcome = train("broken", flags + Words{"--resume"});
    CHECK_THAT(outcome.err, ContainsSubstring("of step 10, is no longer in the folder"));
    CHECK_THAT(outcome.out, ContainsSubstring("model of step 30 "));
    CHECK(translates("broken"));
  }
}

TEST_CASE_METHOD(TrainingRun, "resuming starts afresh, does nothing, or extends the schedule", "[train]") {
  CHECK_THAT(train("model", {"--steps=4", "--resume"}).err, ContainsSubstring("starting afresh"));
  const std::string first = weights("model");
  CHECK_THAT(train("model", {"--steps=4", "--resume"}).err, ContainsSubstring("used its budget"));
  CHECK((weights("model") == first));
  CHECK_THAT(train("model", {"--steps=6", "--resume"}).err, ContainsSubstring("extended from 4 steps to 6 steps"));
  CHECK(logged("model", "step") == std::vector<double>{1, 2, 3, 4, 5, 6});
}

TEST_CASE_METHOD(TrainingRun, "a signal saves the run and prints the command that resumes it", "[train]") {
  const int number = GENERATE(SIGINT, SIGTERM);
  Process process(command("broken", endless + Words{"--save-every=1000000"}));
  process.await_error_text("step 7 ");
  process.signal(number);
  const Outcome outcome = process.finish();
  CHECK(outcome.status == 128 + number);
  CHECK_THAT(outcome.err, ContainsSubstring("heed train --source") && ContainsSubstring("=1000000 --resume\n"));
  CHECK(translates("broken"));
  check_resumes_exactly(*this);
}

TEST_CASE_METHOD(TrainingRun, "kill -9 leaves a model that loads and a run that resumes", "[train]") {
  for (int round = 0; round < 8; ++round) {
    Process process(command("broken", endless + Words{"--resume"}));
    process.await_error_text("): validation");
    std::this_thread::sleep_for(std::chrono::microseconds(round * 1700));
    process.signal(SIGKILL);
    REQUIRE(process.finish().status == 128 + SIGKILL);
    CHECK(translates("broken"));
  }
  check_resumes_exactly(*this);
  CHECK(std::distance(fs::directory_iterator(path() / "broken/checkpoint"), {}) == 1);
}

TEST_CASE_METHOD(TrainingRun, "a failed write leaves the last checkpoint", "[train]") {
  train("broken", endless + Words{"--pause-at=4"});
  const std::string saved = slurp(checkpoint("broken"));
  const std::size_t limit = (GENERATE(true, false) ? saved.size() : weights("broken").size()) - 100;
  CHECK_THAT(refusal("broken", endless + Words{"--resume"}, 1, {.file_size_limit = limit}),
             ContainsSubstring(".safetensors") && ContainsSubstring("File too large"));
  CHECK((slurp(checkpoint("broken")) == saved));
  CHECK(translates("broken"));
  check_resumes_exactly(*this);
}

TEST_CASE_METHOD(TrainingRun, "a run that failed before its first checkpoint starts afresh", "[train]") {
  refusal("broken", eight_steps, 1, {.file_size_limit = 10'000});
  CHECK_THAT(train("broken", eight_steps + Words{"--resume"}).err, ContainsSubstring("starting afresh"));
  CHECK(logged("broken", "step") == std::vector<double>{3, 5, 6, 8});
}

TEST_CASE_METHOD(TrainingRun, "resuming with other data or another shape is refused", "[train]") {
  train("model", {"--steps=2"});
  const std::string before = weights("model");
  const Words resume = {"--steps=4", "--resume"};
  CHECK_THAT(refusal("model", resume + Words{"--width=32"}),
             ContainsSubstring("--width was 16 and is now 32") && ContainsSubstring("--init"));
  CHECK_THAT(refusal("model", resume + Words{"--target", write("other.de", numeral_text(400, 2).target)}),
             ContainsSubstring("training target") && !ContainsSubstring("source") && ContainsSubstring("--init"));
  CHECK((weights("model") == before));
  train("model", resume + Words{"--target", write("moved.de", slurp(*this / "train.de"))});
}

TEST_CASE_METHOD(TrainingRun, "a folder that is in use is never overwritten", "[train]") {
  const Words maybe_resume = GENERATE(Words{"--steps=2"}, Words{"--steps=2", "--resume"});
  SECTION("other files") {
    fs::create_directories(path() / "model/checkpoint");
    write("model/log.jsonl", "mine");
    write("model/notes.txt", "mine");
    CHECK_THAT(refusal("model", maybe_resume), ContainsSubstring("is not empty"));
    CHECK(slurp(*this / "model/log.jsonl") == "mine");
    CHECK_THAT(refusal("train.en", maybe_resume), ContainsSubstring("is a file"));
  }
  SECTION("a model") {
    train("model", {"--steps=3"});
    const std::string before = weights("model");
    CHECK_THAT(refusal("model", {"--steps=2"}), ContainsSubstring("--resume"));
    fs::remove_all(path() / "model/checkpoint");
    CHECK_THAT(refusal("model", maybe_resume), ContainsSubstring("--init"));
    CHECK((weights("model") == before));
    CHECK(translates("model"));
  }
  SECTION("a run that is going on") {
    Process first(command("model", endless));
    first.await_error_text("step 7 ");
    CHECK_THAT(refusal("model", maybe_resume), ContainsSubstring("another"));
  }
}

TEST_CASE_METHOD(TrainingRun, "a diverging run stops and keeps the last good model", "[train]") {
  CHECK_THAT(refusal("fresh", {"--steps=50", "--learning-rate=1e9"}), ContainsSubstring("not finite"));
  CHECK_FALSE(fs::exists(path() / "fresh/model.safetensors"));
  train("fresh", {"--steps=2", "--resume"});

  train("broken", endless + Words{"--pause-at=4"});
  const std::string good = weights("broken");
  CHECK_THAT(refusal("broken", endless + Words{"--resume", "--learning-rate=1e9", "--save-every=1"}),
             ContainsSubstring("not finite") && ContainsSubstring("model of step 4 is kept"));
  CHECK((weights("broken") == good));
  check_resumes_exactly(*this);
}

TEST_CASE_METHOD(TrainingRun, "a damaged run is refused with the file and the cause", "[train]") {
  train("model", {"--steps=2"});
  const std::string file = GENERATE("checkpoint/state.safetensors", "model.safetensors", "config.json");
  fs::resize_file(path() / "model" / file, fs::file_size(path() / "model" / file) / 2);
  CHECK_THAT(refusal("model", {"--steps=4", "--resume"}), ContainsSubstring(file));
}

TEST_CASE_METHOD(TrainingRun, "an incomplete or newer checkpoint is refused", "[train]") {
  train("model", {"--steps=2"});
  auto [tensors, metadata] = heed::read_safetensors(checkpoint("model"));
  const std::string cause = GENERATE("version 3", "optimizer.first_moment.embedding.weight", "log_lines");
  if (cause == "version 3") metadata["checkpoint_version"] = "3";
  if (cause == "log_lines") metadata["state"] = replaced(metadata["state"], "log_lines", "log_lanes");
  tensors.erase(cause);
  heed::write_safetensors(checkpoint("model"), tensors, metadata, heed::Checksums::yes);
  CHECK_THAT(refusal("model", {"--steps=4", "--resume"}),
             ContainsSubstring("state.safetensors") && ContainsSubstring(cause));
}
