// The command line with --device cuda. Cases with the tag [emulated] set up the emulation, and are not for a real GPU.
#include <regex>

#include "cli/fine_tuning.hpp"
#include "cli/model_commands.hpp"
#include "cli/training_run.hpp"

namespace heed::test {
namespace {

const Words on_gpu = {"--device=cuda"}, exact = {"--precision=float32"};

/// The two texts differ at most in the last digits of their numbers.
void check_same_but_for_rounding(const std::string& got, const std::string& expected) {
  const std::regex number(R"( *-?\d+(\.\d+)(e-?\d+)?)");
  REQUIRE(std::regex_replace(got, number, "#") == std::regex_replace(expected, number, "#"));
  for (std::sregex_iterator a(got.begin(), got.end(), number), b(expected.begin(), expected.end(), number), end;
       a != end; ++a, ++b) {
    const double last_digit = std::pow(10, 1 - static_cast<double>(b->length(1)));
    REQUIRE(std::stod(a->str()) == Approx(std::stod(b->str())).epsilon(1e-3).margin(std::max(1.5 * last_digit, 1e-4)));
  }
}

}  // namespace

TEST_CASE("every command that runs a model gives the CPU's output on the GPU") {
  const Scratch scratch;
  std::vector<Words> commands = model_commands(scratch);
  // The CPU's int8 also rounds activations, and it lays out the classes of a narrowed draw in another order.
  commands[0] = {"generate",       "--model=analysis/data/gpt2", "When Mary", "--seed=1", "--top-k=0", "--top-p=1",
                 "--max-length=40"};
  for (const Words& command : commands) {
    const Outcome outcome = run_heed(command + on_gpu);
    CAPTURE(command, outcome.err);
    REQUIRE(outcome.status == 0);
    check_same_but_for_rounding(outcome.out, run_heed(command).out);
  }
  const Words greedy = {"generate",     "--model",         fixture("architectures/qwen3"),
                        "two children", "--temperature=0", "--max-length=4"};
  CHECK(run_heed(greedy + on_gpu + Words{"--precision=int8"}).out == run_heed(greedy).out);
}

TEST_CASE_METHOD(TrainingRun, "a translator follows the CPU's losses on the GPU, with the same dropout", "[training]") {
  const Words flags =
      Words{"--steps=6", "--holdout=6", "--batch-tokens=120", "--keep=last"} +
      GENERATE(Words{"--optimizer=muon", "--r-drop=1"}, Words{"--blocks=original", "--optimizer=adamw"});
  train("cpu", flags + exact);
  train("gpu", flags + exact + on_gpu);
  check_close_losses("gpu", "cpu", 5e-4);
  CHECK_THAT(train("rounded", flags + on_gpu).err,
             ContainsSubstring("on cuda:0 (") && ContainsSubstring("in bfloat16"));
  check_close_losses("rounded", "cpu", 0.02);
  CHECK(logged("rounded", "loss") != logged("gpu", "loss"));
}

TEST_CASE_METHOD(TrainingRun, "a run on the GPU resumes to the very bytes, and moves between devices", "[resume]") {
  const Words flags = {"--steps=6", "--holdout=0", "--batch-tokens=120", "--average=3", "--resume"};
  train("whole", flags + on_gpu);
  train("paused", flags + on_gpu + Words{"--pause-at=3"});
  train("paused", flags + on_gpu);
  CHECK(same_weights("paused", "whole"));

  train("cpu", flags + exact);
  train("moved", flags + exact + Words{"--pause-at=2"});
  CHECK_THAT(train("moved", flags + on_gpu + Words{"--pause-at=4"}).err, ContainsSubstring("in float32"));
  train("moved", flags);
  check_close_losses("moved", "cpu", 5e-4);
  CHECK(translates("moved"));
}

TEST_CASE_METHOD(TrainingRun, "language models and every kind of fine-tuning follow the CPU's losses", "[training]") {
  write_fine_tuning_data(*this);
  REQUIRE(run_heed({"train", "--text", *this / "chats.jsonl", "--out", *this / "base", "--steps=2", "--width=16",
                    "--layers=1", "--context=64"})
              .status == 0);
  const auto tuning = [&](const std::string& model, const std::string& data) {
    return Words{"--init", fixture(model), "--data", *this / data, "--holdout=8"};
  };
  for (const Words& task :
       {Words{"--text", *this / "train.de", "--width=32", "--layers=1", "--context=40", "--dropout=0.1", "--samples=0"},
        tuning("architectures/bert-bare", "classes.csv"), tuning("architectures/bert-bare", "several.csv"),
        tuning("architectures/bert-bare", "numbers.csv"), tuning("architectures/bert-bare", "pairs.csv"),
        tuning("architectures/bert-bare", "tags.conll") + Words{"--lora=2"},
        Words{"--init", *this / "base", "--data", *this / "chats.jsonl", "--holdout=8", "--lora=2",
              "--base-precision=int8", "--samples=0"}}) {
    for (const std::string device : {"cpu", "cuda"}) {
      std::filesystem::remove_all(path() / device);
      const Outcome outcome = run_heed(
          Words{"train", "--steps=3", "--batch-tokens=80", "--device", device, "--out", *this / device} + exact + task);
      CAPTURE(task, outcome.err);
      REQUIRE(outcome.status == 0);
    }
    CAPTURE(task);
    check_close_losses("cuda", "cpu", 5e-4);
  }
}

TEST_CASE_METHOD(TrainingRun, "a budget of time is spent on the GPU at its measured pace", "[training]") {
  CHECK_THAT(train("timed", on_gpu + Words{"--minutes=0.005", "--holdout=0"}).out,
             ContainsSubstring("Saved the model"));
}

TEST_CASE_METHOD(TrainingRun, "a model that will not fit the GPU is refused before the first step", "[emulated]") {
  CHECK_THAT(refusal("large", on_gpu + Words{"--width=1024", "--feed-forward=4096"}),
             ContainsSubstring("MiB of GPU memory, and the GPU has 256 MiB free"));
  CHECK_FALSE(std::filesystem::exists(path() / "large"));
}

TEST_CASE("heed info lists the GPUs, and a message names what is missing", "[emulated]") {
  CHECK_THAT(run_heed({"info"}).out,
             ContainsSubstring("cuda:1: emulation on the host, 0.2 GiB, compute capability 8.0"));
  const auto [name, value, device, message] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"HEED_EMULATED_DRIVER", "0", "cuda", "there is no NVIDIA driver"},
      {"HEED_EMULATED_DRIVER", "12040", "cuda",
       "the NVIDIA driver is for CUDA 12.4, and heed was built with CUDA 13.0"},
      {"HEED_EMULATED_GPUS", "0", "cuda", "finds no GPU"},
      {"HEED_EMULATED_GPUS", "2", "cuda:2", "there is no GPU cuda:2"},
      {"HEED_EMULATED_CAPABILITY", "7", "cuda", "needs compute capability 8.0"},
      {"HEED_EMULATED_GPUS", "2", "cuda:x", "there is no device 'cuda:x'"},
  }));
  const Words score = {"score", "--model=analysis/data/gpt2", "When Mary"};
  const Launch launch{.environment = {{name, value}}};
  const Outcome outcome = run_heed(score + Words{"--device", device}, "", launch);
  CHECK(outcome.status == (device == "cuda:x" ? 2 : 1));
  CHECK_THAT(outcome.err, ContainsSubstring(message));
  CHECK(run_heed(score, "", launch).status == 0);
  CHECK(run_heed({"info"}, "", launch).status == 0);
}

TEST_CASE("the threads of a model all compute on the GPU that was named", "[emulated]") {
  const Words translate = {"translate",      "--model", fixture("t5"), "--threads=3", "--batch-size=1",
                           "--max-length=3", "a",       "book",        "two"};
  const Outcome outcome = run_heed(translate + Words{"--device=cuda:1"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(outcome.out == run_heed(translate).out);
}

}  // namespace heed::test
