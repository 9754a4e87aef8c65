// A model's numbers, apart from the model: what the store reads and writes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/config.hpp"

namespace heed {

struct StoredTensor {
  std::vector<std::int64_t> shape;
  /// Gives the row-major values, from any thread. It maps or converts them on demand, and letting go of the pointer
  /// gives the memory back, so a model that repacks its weights never holds two copies of them all.
  std::function<std::shared_ptr<const float>()> read;
};

/// By the names of `parameter_shapes`.
using WeightMap = std::map<std::string, StoredTensor>;

/// Throws if it is missing or has another shape.
const StoredTensor& stored_parameter(const WeightMap& weights, const ParameterShape& wanted);

}  // namespace heed
