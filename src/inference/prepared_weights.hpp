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
  /// Without a precision nothing is packed.
  PreparedWeights(const ModelConfig& config, const WeightMap& weights, std::optional<Precision> precision,
                  ThreadPool& pool);

  detail::Weight<float> make(const detail::ParameterRequest& request) override;
  /// Null for a parameter that is packed or not there.
  const float* values(const std::string& name) const {
    return prepared_.contains(name) ? prepared_.at(name).values.get() : nullptr;
  }

 private:
  struct Prepared {
    std::shared_ptr<const float> values;
    std::shared_ptr<const detail::PackedMatrix> packed;
  };
  std::map<std::string, Prepared> prepared_;
};

}  // namespace heed
