// A small training job on real MPI ranks, all on this machine.
#pragma once

#include <csignal>

#include "train/checkpoint.hpp"
#include "training_run.hpp"

namespace heed::test {

class RankedRun : public TrainingRun {
 public:
  /// Each rank notes its process id, runs `script` with `$rank` set, and becomes heed.
  Launch mpirun(int ranks, const std::string& script = "") const {
    const std::string wrapper =
        "rank=$OMPI_COMM_WORLD_RANK; echo $$ >'" + *this / "pid" + "'$rank\n" + script + "\nexec \"$0\" \"$@\"";
    return {.environment = {{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                            {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                            {"OMPI_MCA_btl", "self,vader"},
                            {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
                            {"OMPI_MCA_oob_tcp_if_include", "lo"},
                            {"OMPI_MCA_plm", "isolated"},
                            {"OMPI_MCA_mpi_yield_when_idle", "1"},
                            {"LSAN_OPTIONS", "detect_leaks=0"}},  // Open MPI's own
            .through = {"/usr/bin/env", "mpirun", "--oversubscribe", "--bind-to", "none", "-np", std::to_string(ranks),
                        "/bin/sh", "-c", wrapper}};
  }

  /// With one thread for each rank, which makes two ranks the twin of TrainingRun's one process.
  Words ranked(std::string_view out, const Words& more) const { return command(out, Words{"--threads=1"} + more); }

  Outcome train_on(int ranks, std::string_view out, const Words& more, const std::string& script = "") const {
    Outcome outcome = run_heed(ranked(out, more), "", mpirun(ranks, script));
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }

  void signal_rank(int rank, int number) const {
    REQUIRE(kill(std::stoi(slurp(*this / ("pid" + std::to_string(rank)))), number) == 0);
  }

  /// Takes the endless run in `broken` a little further in one process, beside one that was never stopped.
  void check_goes_on() const {
    CHECK(translates("broken"));
    const auto step = heed::Checkpoint(checkpoint("broken")).state.step;
    const Words pause = {"--pause-at", std::to_string(step + 3), "--save-every=1000000"};
    train("broken", endless + pause + Words{"--resume"});
    train("whole", endless + pause);
    CHECK(same_weights("broken", "whole"));
  }
};

}  // namespace heed::test
