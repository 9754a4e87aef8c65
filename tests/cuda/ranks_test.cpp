// MPI ranks with a GPU each.
#include "cli/ranked_run.hpp"

namespace heed::test {

TEST_CASE_METHOD(RankedRun, "each rank takes a GPU, and their gradients go through NCCL", "[mpi][emulated]") {
  const Words flags = {"--steps=5", "--holdout=0", "--batch-tokens=120", "--precision=float32"};
  train("alone", flags);
  CHECK_THAT(train_on(2, "ranks", flags + Words{"--device=cuda"}).err,
             ContainsSubstring("emulated NCCL: rank 1 of 2") && ContainsSubstring("in 2 ranks"));
  check_close_losses("ranks", "alone", 5e-4);

  CHECK_THAT(train_on(2, "mixed", flags, R"([ $rank = 0 ] || set -- "$@" --device=cuda)").err,
             !ContainsSubstring("NCCL"));
  check_close_losses("mixed", "alone", 5e-4);

  const Outcome crowded = run_heed(ranked("crowded", flags + Words{"--device=cuda"}), "", mpirun(3));
  CHECK(crowded.status != 0);
  CHECK_THAT(crowded.err, ContainsSubstring("ranks 0 and 2 have the same GPU"));
}

}  // namespace heed::test
