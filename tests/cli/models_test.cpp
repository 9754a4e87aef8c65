// `heed info` and `heed export`.
#include "catch.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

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
