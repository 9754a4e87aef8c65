// Stored weights as a model for inference wants them.
#pragma once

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
  /// An adapter stays apart from its base, which so keeps its bits.
  PreparedWeights(const StoredModel& model, Precision precision, ThreadPool& pool, bool dequantize = false);

  detail::Weight<float> make(const detail::ParameterRequest& request) override;

 private:
  StorageMap prepared_;
};

/// The weights under low-rank adapters that are being trained. Each is prepared when it is first asked for.
class FrozenWeights final : public detail::WeightSource<float> {
 public:
  using Read = std::function<std::shared_ptr<const float>(const std::string& name, const std::vector<Index>& shape)>;
  FrozenWeights(Read read, Precision precision) : read_(std::move(read)), precision_(precision) {}

  detail::Weight<float> make(const detail::ParameterRequest& request) override;
  const StorageMap& prepared() const { return prepared_; }

 private:
  Read read_;
  Precision precision_;
  StorageMap prepared_;
};

}  // namespace heed
