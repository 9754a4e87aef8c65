#include <chrono>
#include <csignal>
#include <thread>

#include "catch.hpp"
#include "model/summary.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"
#include "store/formats/raw_tensor.hpp"
#include "store/model_folder.hpp"

using namespace heed;
using namespace heed::test;
namespace fs = std::filesystem;

TEST_CASE("Ctrl-C during an export leaves no file") {
  const Scratch scratch;
  // It must be so large that writing it takes a while.
  StoredModel model = open_model(fixture("format-2"));
  model.config.layers = 32;
  model.config.feed_forward = 400'000 / model.config.width;
  model.weights.clear();
  for (const ParameterShape& parameter : summarize(model.config).parameters)
    model.weights[parameter.name] = owned_tensor(parameter.shape, std::vector<float>(element_count(parameter.shape)));
  make_folder(scratch / "model");
  save_model(scratch / "model", model);

  const fs::path out = scratch / "out";
  fs::create_directory(out);
  Process process({"export", "--model", scratch / "model", "--output", GENERATE(true, false) ? out : out / "a.gguf"});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (fs::is_empty(out) && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  REQUIRE_FALSE(fs::is_empty(out));
  process.signal(SIGINT);
  CHECK(process.finish().status == 128 + SIGINT);
  CHECK(fs::is_empty(out));
}
