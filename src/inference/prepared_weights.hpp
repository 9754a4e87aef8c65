// Stored weights as a model for inference wants them.
#pragma once

#include <map>

#include <heed/nn/scope.hpp>
#include <heed/precision.hpp>

#include "device/cpu/thread_pool.hpp"
#include "model/config.hpp"
#include "model/stored_model.hpp"

namespace heed {

/// Matrices that multiply are packed, and the rest is copied, so that what becomes of the file no longer matters.
/// Nothing keeps a gradient.
class PreparedWeights final : public detail::WeightSource<float> {
 public:
  PreparedWeights(const ModelConfig& config, const WeightMap& weights, Precision precision, ThreadPool& pool);

  detail::Weight<float> make(const detail::ParameterRequest& request) override;

 private:
  std::map<std::string, std::shared_ptr<detail::Storage>> prepared_;
};

}  // namespace heed
