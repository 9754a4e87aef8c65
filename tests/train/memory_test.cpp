#include "train/memory.hpp"

#include <cmath>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;

TEST_CASE("the tightest control group above a process limits it") {
  const test::Scratch root;
  const auto limit = [&](std::string_view groups) {
    return control_group_limit(root.write("self", groups), root.path());
  };
  std::filesystem::create_directories(root.path() / "job/step");
  std::filesystem::create_directories(root.path() / "memory/job/step");
  root.write("job/step/memory.max", "max\n");
  CHECK(std::isinf(limit("0::/job/step\n")));
  root.write("job/memory.max", "5000\n");
  CHECK(limit("0::/job/step\n") == 5000);
  CHECK(std::isinf(limit("0::/\n")));

  root.write("memory/memory.limit_in_bytes", "9000\n");
  root.write("memory/job/step/memory.limit_in_bytes", "3000\n");
  CHECK(limit("5:cpu:/\n4:memory:/job/step\n0::/\n") == 3000);
  CHECK(limit("4:memory:/seen/from/outside\n") == 9000);
}

TEST_CASE("a GPU must hold the model and one pass, and its passes grow with its memory") {
  ModelConfig config = preset("base");
  config.source_vocabulary = config.vocabulary = 8000;
  const auto check = [&](double free) {
    needs_recomputation(config, std::vector{TrainingProcess{1, {1e9, 1, HUGE_VAL}, free}}, {});
  };
  CHECK_NOTHROW(check(4e9));
  CHECK_THROWS_WITH(check(512 << 20), ContainsSubstring("of GPU memory, and the GPU has 512 MiB free"));
  CHECK(gpu_pass_tokens(config, 4e9) >= 512);
  CHECK(gpu_pass_tokens(config, 80e9) >= 16 * gpu_pass_tokens(config, 4e9));
}

TEST_CASE("a run recomputes its blocks only where it would not fit otherwise") {
  ModelConfig config = preset("base");
  config.family = Family::decoder;
  config.encoder_layers = 0;
  config.vocabulary = 8000;
  config.max_positions = 8192;
  const auto recomputes = [&](double room) {
    return needs_recomputation(config, std::vector{TrainingProcess{1, {room, 1, HUGE_VAL}}}, {});
  };
  const double usual = training_memory(config, 1);
  CHECK(!recomputes(usual));
  CHECK(recomputes(0.7 * usual));
  CHECK_THROWS_WITH(recomputes(0.1 * usual), ContainsSubstring("the machine or container has"));
}

TEST_CASE("ranks that share a machine must fit it together") {
  ModelConfig config = preset("base");
  config.source_vocabulary = config.vocabulary = 8000;
  const double room = 1.5 * training_memory(config, 1);
  const auto check = [&](std::vector<TrainingProcess> ranks, std::size_t pairs = 0) {
    needs_recomputation(config, ranks, {}, pairs);
  };
  const TrainingProcess here{1, {room, 1, HUGE_VAL}};
  const TrainingProcess there{1, {room, 2, HUGE_VAL}};
  CHECK_NOTHROW(check({here, there}));
  CHECK_THROWS_WITH(check({here, there, there}), ContainsSubstring("for rank 1 and any ranks beside it"));
  CHECK_THROWS_WITH(check({here, {1, {room, 2, 100 << 20}}}), ContainsSubstring("rank 1, and ulimit leaves 100 MiB"));
  CHECK_THROWS_WITH(check({here}, 1'000'000'000), ContainsSubstring("GiB of memory, and the machine"));
}
