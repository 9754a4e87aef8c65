// The two ends of what rank 0 tells the other ranks. They need no files: all that they know comes this way.
#pragma once

#include <cstdint>
#include <span>

#include "train/learner.hpp"
#include "train/ranks/team.hpp"

namespace heed {

/// The leader's end. Its arguments must outlive it. For a process that is alone, it just passes updates on.
class Followers {
 public:
  /// Gives every rank a learner in the state of this one, which must have been made with `team`.
  Followers(Team& team, Learner& learner, const ModelConfig& config, const LearnerSettings& settings);

  /// `Learner::update` on all ranks.
  UpdateResult update(std::span<const TokenPair> pairs, std::int64_t step, float learning_rate);

  /// A signal that had asked another rank to stop by the end of the last update, or 0.
  int signal() const { return signal_; }

 private:
  Team& team_;
  Learner& learner_;
  int signal_ = 0;
};

/// The whole life of any other rank.
void follow(Team& team);

}  // namespace heed
