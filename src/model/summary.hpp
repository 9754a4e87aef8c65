// What follows from building a model once over a scope that records: its parameters, arithmetic and memory.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/config.hpp"
#include "model/stored_model.hpp"

namespace heed {

struct ParameterShape {
  std::string name;
  std::vector<std::int64_t> shape;  ///< a matrix is `[out, in]`
  bool multiplies = false;          ///< it is the factor of a product, and so is packed for inference
  bool is_linear = false;           ///< it is the weight of a Linear in the blocks, which LoRA adapts
};

struct ModelSummary {
  std::vector<ParameterShape> parameters;
  std::int64_t parameter_count = 0;
  /// Multiply-adds of the forward pass for each position of an axis, by its name. The output layer's are under "".
  std::map<std::string, double> multiply_adds;
  /// Those of attention for each query and key, by the names of their axes.
  std::map<std::pair<std::string, std::string>, double> attention_multiply_adds;
  /// The numbers that a pass keeps for the backward pass, for one position of every axis.
  double activations = 0;

  /// Those of one position of every axis, if attention has so many keys.
  double multiply_adds_a_token(double keys) const {
    double total = 0;
    for (const auto& [axis, count] : multiply_adds) total += count;
    for (const auto& [axes, count] : attention_multiply_adds) total += count * keys;
    return total;
  }
};

/// It allocates no parameter, so it is quick for a model of any size.
ModelSummary summarize(const ModelConfig& config);

inline std::int64_t parameter_count(const ModelConfig& config) { return summarize(config).parameter_count; }

/// Throws if it is missing or has another shape.
const StoredTensor& stored_parameter(const WeightMap& weights, const std::string& name,
                                     const std::vector<std::int64_t>& shape);

}  // namespace heed
