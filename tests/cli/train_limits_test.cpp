// Training where memory is short, or where MPI is missing.
#include "cli/heed_path.hpp"
#include "training_run.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

TEST_CASE_METHOD(TrainingRun, "under ulimit, a model that does not fit is refused with the estimate",
                 "[train][capped]") {
  const Launch capped = under_limits(GENERATE("ulimit -v 1000000", "ulimit -d 1000000"));
  CHECK_THAT(refusal("model", {"--steps=1", "--width=1024", "--layers=6"}, 1, capped),
             ContainsSubstring("GiB of memory, and ulimit leaves"));
  CHECK_FALSE(fs::exists(path() / "model"));
  CHECK(run_heed(command("model", {"--steps=1"}), "", capped).status == 0);
}

TEST_CASE_METHOD(TrainingRun, "without its MPI module heed refuses to be one of several ranks", "[train]") {
  fs::create_directory(path() / "bin");
  fs::copy_file(heed_path, path() / "bin/heed");
  const auto copy_with = [&](const std::map<std::string, std::string>& environment) {
    return Launch{.environment = environment,
                  .through = {"/bin/sh", "-c", R"(shift; exec "$0" "$@")", *this / "bin/heed"}};
  };
  for (const Launch& launch : {copy_with({{"OMPI_COMM_WORLD_SIZE", "2"}}), copy_with({{"PMI_SIZE", "2"}}),
                               copy_with({{"PMIX_RANK", "0"}, {"SLURM_STEP_NUM_TASKS", "2"}})}) {
    CHECK_THAT(refusal("model", {"--steps=1"}, 1, launch), ContainsSubstring("has no MPI support"));
  }
  CHECK_FALSE(fs::exists(path() / "model"));
  CHECK(run_heed(command("model", {"--steps=1"}), "", copy_with({{"OMPI_COMM_WORLD_SIZE", "1"}})).status == 0);
}
