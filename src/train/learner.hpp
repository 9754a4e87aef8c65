// The numerical half of training: gradients on every worker, their sum, and Adam.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/thread_pool.hpp"
#include "model/config.hpp"
#include "model/weights.hpp"
#include "support/token.hpp"

namespace heed {

class Team;

struct LearnerSettings {
  std::uint64_t seed = 1;
  float dropout = 0.1F;
  float label_smoothing = 0.1F;
  float beta1 = 0.9F;
  float beta2 = 0.98F;
  float epsilon = 1e-8F;
  float weight_decay = 0;  ///< decoupled, as in AdamW; matrices decay, while gains and biases do not
  float clip_norm = 1;     ///< 0 for no clipping
};

struct UpdateResult {
  double loss = 0;  ///< label-smoothed, summed over the target tokens
  std::int64_t target_tokens = 0;
  double gradient_norm = 0;
  /// False if the loss or the gradient was not finite; the weights and Adam's state are then as they were.
  bool applied = false;
};

class Learner {
 public:
  /// Starts from `initial`, or from random weights if that is empty. With a `team`, whose `threads` the pool must
  /// have, every rank has a learner in the same state and makes the same updates, which their workers share.
  Learner(const ModelConfig& config, const WeightMap& initial, const LearnerSettings& settings, ThreadPool& pool,
          Team* team = nullptr);
  ~Learner();

  /// One update on the mean loss per target token; `step` counts from 1. The pairs are shared out evenly among the
  /// workers and cut into micro-batches of neighbours, so pairs of like lengths should stand together, in runs of a few
  /// hundred tokens. The same calls with the same number of threads give the same bytes.
  UpdateResult update(std::span<const TokenPair> pairs, std::int64_t step, float learning_rate);

  /// All parameters as one vector, in the order of `parameter_shapes`, and Adam's two moments in the same layout.
  /// They are the whole state, and may be read or overwritten between updates.
  std::span<float> parameters();
  std::span<float> first_moment();
  std::span<float> second_moment();

  /// Names the parts of a vector laid out like `parameters()`, without copying; `values` must outlive the result.
  WeightMap named(std::span<const float> values) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace heed
