// The numerical half of training, which every rank has: parameters, gradients and the optimizer.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include <heed/nn/parameters.hpp>

#include "model/stored_model.hpp"
#include "train/objective.hpp"

namespace heed {

/// Beside Muon, AdamW runs at this share of the learning rate.
inline constexpr double adamw_share = 0.3;

class Learner {
 public:
  /// Starts from random weights. With a `group`, all ranks make one together, and then the same updates.
  Learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
          const ProcessGroup* group = nullptr);

  void set_weights(const WeightMap& weights);

  /// `step` counts from 1. The same calls with the same number of workers give the same bytes.
  UpdateResult update(const Examples& examples, std::int64_t step, float learning_rate);

  const nn::Parameters<float>& parameters() const { return parameters_; }
  /// The parameters and the optimizer's state.
  StateDict state_dict() const;

 private:
  nn::Parameters<float> parameters_;
  std::unique_ptr<Objective> objective_;
  std::function<void(double)> step_;
  StateDict optimizer_state_;
  float clip_norm_;
  MatmulPrecision precision_;
};

}  // namespace heed
