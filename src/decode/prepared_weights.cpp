#include "decode/prepared_weights.hpp"

#include "kernels/machine.hpp"

namespace heed {

PreparedWeights::PreparedWeights(const ModelConfig& config, const WeightMap& weights, Precision precision,
                                 ThreadPool& pool) {
  const std::vector<ParameterShape> shapes = parameter_shapes(config);
  for (const ParameterShape& parameter : shapes) prepared_[parameter.name] = {};
  const auto pack = kernel_sets().front().pack;
  pool.for_each(shapes.size(), [&](std::size_t i) {
    const auto& [name, shape] = shapes[i];
    const StoredTensor& stored = stored_parameter(weights, shapes[i]);
    const bool table = name.ends_with("embedding.weight") || name.ends_with("position_bias.weight");
    const bool multiplies = shape.size() == 2 && (!table || (config.tie_output && name == "embedding.weight"));
    Prepared& prepared = prepared_.at(name);
    if (multiplies && pack != nullptr) prepared.packed = pack(stored.read().get(), shape[0], shape[1], precision);
    if (!prepared.packed) prepared.values = stored.read();
  });
}

detail::Weight<float> PreparedWeights::make(const std::string& name, const detail::Sizes& sizes, detail::Initial) {
  const Prepared& prepared = prepared_.at(name);
  return {{detail::Array<float>::over(prepared.values.get(), detail::row_major(sizes), prepared.values)},
          prepared.packed};
}

}  // namespace heed
