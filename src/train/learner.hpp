// The numerical half of training, which every rank has: parameters, gradients and the optimizer.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <heed/nn/parameters.hpp>

#include "model/stored_model.hpp"
#include "train/objective.hpp"

namespace heed {

struct SummedLoss {
  Tensor<double> sum;  ///< over the target tokens
  std::int64_t target_tokens = 0;
};

/// Beside Muon, AdamW runs at this share of the learning rate.
inline constexpr double adamw_share = 0.3;

class Learner {
 public:
  /// Starts from random weights. With a `group`, all ranks make one together, and then the same updates.
  /// With LoRA, rank 0 gives the `frozen` weights.
  Learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
          const ProcessGroup* group = nullptr, const WeightMap& frozen = {});

  /// Adapters keep the values that they start with.
  void set_weights(const WeightMap& weights);

  /// `step` counts from 1. The same calls with the same number of workers give the same bytes.
  /// It reads nothing back from the device, and so may return before the work is done.
  void update(const Examples& examples, std::int64_t step, double learning_rate);
  /// Waits for the updates since the last call, and gives their results.
  std::vector<UpdateResult> results();

  const nn::Parameters<float>& parameters() const { return parameters_; }
  /// With LoRA, the frozen weights, unless they were rounded.
  const StorageMap& frozen() const { return frozen_; }
  /// The parameters and the optimizer's state.
  StateDict state_dict() const;

 private:
  struct Pending {
    UpdateResult result;
    Tensor<double> loss, gradient_norm;
  };

  nn::Parameters<float> parameters_;
  StorageMap frozen_;
  std::unique_ptr<Objective> objective_;
  std::function<void(const Tensor<double>&)> step_;
  StateDict optimizer_state_;
  float clip_norm_;
  const detail::Device* device_;  ///< the runtime's, with products of the chosen precision
  std::vector<Pending> pending_;
};

}  // namespace heed
