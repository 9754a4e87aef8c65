#include "decode/prepared_weights.hpp"

#include "kernels/machine.hpp"
#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed {

PreparedWeights::PreparedWeights(const ModelConfig& config, const WeightMap& weights,
                                 std::optional<Precision> precision, ThreadPool& pool) {
  const std::vector<ParameterShape> shapes = summarize(config).parameters;
  for (const ParameterShape& parameter : shapes) prepared_[parameter.name] = {};
  const auto pack = kernel_sets().front().pack;
  Arena arena;
  pool.for_each(shapes.size(), [&](std::size_t i) {
    const auto& [name, shape, multiplies] = shapes[i];
    const StoredTensor& stored = stored_parameter(weights, name, shape);
    Prepared& prepared = prepared_.at(name);
    if (multiplies && precision && pack != nullptr)
      prepared.packed = pack(stored.read().get(), shape[0], shape[1], *precision, arena);
    if (prepared.packed) return;
    prepared.values = filled(element_count(shape),
                             [&](std::span<float> to) { std::copy_n(stored.read().get(), to.size(), to.begin()); });
  });
}

detail::Weight<float> PreparedWeights::make(const detail::ParameterRequest& request) {
  const Prepared& prepared = prepared_.at(request.name);
  return {{detail::Array<float>::over(prepared.values.get(), detail::row_major(request.sizes), prepared.values)},
          prepared.packed};
}

}  // namespace heed
