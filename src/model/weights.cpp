#include "model/weights.hpp"

#include <heed/error.hpp>

namespace heed {

const StoredTensor& stored_parameter(const WeightMap& weights, const ParameterShape& wanted) {
  const auto found = weights.find(wanted.name);
  if (found == weights.end()) throw Error("the weights lack '" + wanted.name + "'");
  if (found->second.shape != wanted.shape)
    throw ShapeError("the weights' '" + wanted.name + "' does not fit the model's shape");
  return found->second;
}

}  // namespace heed
