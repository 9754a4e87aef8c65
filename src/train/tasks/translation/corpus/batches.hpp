// Which pairs make up each update.
#pragma once

#include <cstdint>
#include <vector>

#include "train/tasks/translation/corpus/token_corpus.hpp"

namespace heed {

/// Each epoch is sorted by length and cut into runs of about 256 target tokens, and an update is a fixed number of
/// runs in random order. So it mixes lengths while its neighbours need next to no padding. An update depends on the
/// corpus, the batch size, the seed and the step, and on nothing else: there is no position to save.
class Batches {
 public:
  /// `corpus` must not be empty. With a number of `epochs`, the last update ends where the last epoch does.
  Batches(TokenCorpus corpus, std::int64_t batch_tokens, std::uint64_t seed, std::int64_t epochs = 0);

  /// The pairs of `step`, counted from 1. They hold `batch_tokens` target tokens on average, or else the whole corpus.
  std::vector<TokenPair> update(std::int64_t step);

  std::int64_t steps_for(std::int64_t epochs) const;
  double epochs_after(std::int64_t steps) const;

 private:
  void arrange(std::int64_t epoch);
  std::int64_t runs() const { return static_cast<std::int64_t>(run_starts_.size()) - 1; }

  TokenCorpus corpus_;
  std::uint64_t seed_;
  std::int64_t epochs_;
  std::int64_t runs_per_update_;
  std::vector<std::size_t> run_starts_;  ///< positions in `pair_order_`; every epoch has the same lengths there
  std::int64_t epoch_ = 0;
  std::vector<std::uint32_t> pair_order_;
  std::vector<std::uint32_t> run_order_;
};

}  // namespace heed
