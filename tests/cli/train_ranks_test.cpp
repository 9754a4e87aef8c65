// Training on real MPI ranks, all on this machine.
#include <algorithm>
#include <csignal>

#include "fine_tuning.hpp"
#include "ranked_run.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

namespace {

const Words twelve_steps = {"--steps=12", "--average=4", "--valid-every=5", "--keep=last"};

std::size_t occurrences(const std::string& text, std::string_view part) {
  return std::ranges::count_if(lines_of(text), [&](const auto& line) { return line.find(part) != std::string::npos; });
}

}  // namespace

TEST_CASE_METHOD(RankedRun, "two ranks give the bytes of two threads, and only rank 0 has files or a voice", "[mpi]") {
  train("threads", twelve_steps);
  fs::create_directory(path() / "elsewhere");
  const Words relative = {"--source=train.en", "--target=train.de", "--out=ranks"};
  const Outcome outcome = train_on(2, "ranks", twelve_steps + relative,
                                   "cd '" + *this / "" + "'; [ $rank = 0 ] || { cd elsewhere; exec >../said 2>&1; }");
  CHECK(same_weights("ranks", "threads"));
  CHECK(logged("ranks", "loss") == logged("threads", "loss"));
  CHECK_THAT(outcome.err, ContainsSubstring("on 2 threads in 2 ranks"));
  CHECK(lines_of(outcome.out).size() == 1);
  CHECK(fs::file_size(path() / "said") == 0);
  CHECK(fs::is_empty(path() / "elsewhere"));
}

TEST_CASE_METHOD(RankedRun, "a run resumes on any number of ranks and threads, with one process's losses", "[mpi]") {
  const Words flags = twelve_steps + Words{"--resume"};
  const std::string own_threads =
      R"(for word; do shift; case $word in --threads=*) word=--threads=$((rank + 1));; esac; set -- "$@" "$word"; done)";
  train("alone", flags + Words{"--threads=1"});
  train("moved", flags + Words{"--pause-at=3"});
  CHECK_THAT(train_on(2, "moved", flags + Words{"--pause-at=6"}).err, ContainsSubstring("\n  mpirun -np 2 "));
  CHECK_THAT(train_on(3, "moved", flags + Words{"--pause-at=9"}, own_threads).err,
             ContainsSubstring("on 6 threads in 3 ranks") && ContainsSubstring("had 2 threads and now has 6"));
  train("moved", flags);
  check_close_losses("moved", "alone");
}

TEST_CASE_METHOD(RankedRun, "two ranks fine-tune to the bytes of two threads, and rank 0 sends what LoRA freezes",
                 "[mpi]") {
  write_fine_tuning_data(*this);
  const auto [model, data, lora] =
      GENERATE(table<std::string, std::string, Words>({{"bert-bare", "several.csv", {}},
                                                       {"bert-bare", "pairs.csv", {"--batch-tokens=900"}},
                                                       {"bert-masked", "tags.conll", {"--lora=2"}}}));
  const Words flags =
      Words{"train", "--init", fixture("architectures/" + model), "--data", *this / data, "--steps=4", "--keep=last"} +
      lora;
  REQUIRE(run_heed(flags + Words{"--threads=2", "--out", *this / "threads"}).status == 0);
  REQUIRE(
      run_heed(flags + Words{"--threads=1", "--out", *this / "ranks"}, "", mpirun(2, "[ $rank = 0 ] || cd /")).status ==
      0);
  CHECK(same_weights("ranks", "threads"));
}

TEST_CASE_METHOD(RankedRun, "ranks on the checked device follow one process, also beside a rank on the CPU", "[mpi]") {
  const Words flags = twelve_steps + Words{"--precision=float32"};
  train("alone", flags);
  train_on(2, "checked", flags + Words{"--device=checked"});
  check_close_losses("checked", "alone");
  train_on(2, "mixed", flags, R"([ $rank = 0 ] || set -- "$@" --device=checked)");
  check_close_losses("mixed", "alone");
}

TEST_CASE_METHOD(RankedRun, "a rank may have no pair to work on", "[mpi]") {
  const Words flags = {"--steps=4", "--batch-tokens=1"};
  train("alone", flags);
  train_on(2, "ranks", flags);
  check_close_losses("ranks", "alone");
}

TEST_CASE_METHOD(RankedRun, "a lost rank ends the job with its checkpoint whole", "[mpi]") {
  Process job(ranked("broken", endless), mpirun(2));
  job.await_error_text("step 14 ");
  signal_rank(GENERATE(0, 1), SIGKILL);
  CHECK(job.finish().status != 0);
  check_goes_on();
}

TEST_CASE_METHOD(RankedRun, "a signal to any rank, or through mpirun, saves the run", "[mpi]") {
  Process job(ranked("broken", endless + Words{"--save-every=1000000"}), mpirun(2));
  job.await_error_text("step 7 ");
  int number = SIGTERM;
  SECTION("rank 0") { signal_rank(0, number); }
  SECTION("rank 1") { signal_rank(1, number); }
  SECTION("mpirun") { job.signal(number = SIGUSR1); }
  const Outcome outcome = job.finish();
  CHECK(outcome.status == 128 + number);
  CHECK(occurrences(outcome.err, "Stopped and saved") == 1);
  check_goes_on();
}

TEST_CASE_METHOD(RankedRun, "all ranks stop when rank 0 finds that the run is over", "[mpi]") {
  SECTION("early") {
    const Words flags = worsening() + Words{"--steps=2000", "--warmup=10", "--patience=2"};
    train("alone", flags);
    CHECK_THAT(train_on(2, "ranks", flags).err, ContainsSubstring("Stopping early"));
    CHECK(logged("ranks", "valid_loss") == logged("alone", "valid_loss"));
  }
  SECTION("by the clock") {
    CHECK_THAT(train_on(2, "ranks", {"--minutes=0.01"}).out, ContainsSubstring("Saved the model"));
    CHECK(translates("ranks"));
  }
}

TEST_CASE_METHOD(RankedRun, "a fault ends all ranks, and is told once", "[mpi]") {
  const auto [flag, script, status, message] = GENERATE(table<std::string, std::string, int, std::string>({
      {"--heads=3", "", 2, "3 heads do not divide"},
      {"--learning-rate=1e9", "", 1, "training diverged"},
      {"--heads=2", R"(set -- "$@" --seed=$rank)", 2, "rank 1 has other flags"},
  }));
  const Outcome outcome = run_heed(ranked("model", {"--steps=50", flag}), "", mpirun(2, script));
  INFO(outcome.err);
  CHECK(outcome.status == status);
  CHECK(occurrences(outcome.err, message) == 1);
  CHECK_FALSE(fs::exists(path() / "model/model.safetensors"));
}

TEST_CASE_METHOD(RankedRun, "two ranks train the language model that two threads do", "[train][mpi]") {
  const Words flags = {"train",      "--text",       *this / "train.de", "--steps=6",
                       "--width=32", "--context=16", "--dropout=0.1",    "--out"};
  CHECK(run_heed(flags + Words{*this / "ranks", "--threads=1"}, "", mpirun(2)).status == 0);
  CHECK(run_heed(flags + Words{*this / "threads", "--threads=2"}).status == 0);
  CHECK(same_weights("ranks", "threads"));
}
