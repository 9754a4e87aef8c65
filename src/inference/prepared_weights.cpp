#include "inference/prepared_weights.hpp"

#include <heed/tensor.hpp>

#include "device/devices.hpp"
#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed {
namespace {

/// The features that a decoder's last norm makes far larger than the rest, as GPT-2's does. There are at most 16.
std::vector<Index> outlier_features(const ModelConfig& config, const WeightMap& weights) {
  if (config.family != Family::decoder || config.norm != NormPlacement::pre) return {};
  using axes::Model;
  const auto stored = stored_parameter(weights, "decoder.norm.weight", {config.width}).read();
  const auto gains = abs(Tensor<float, Model>::from(std::span(stored.get(), config.width), Model(config.width)));
  const float median = sort<Model>(gains).at<Model>(config.width / 2).item();
  const Index count = std::min<Index>(16, sum(gains > 3 * median).item());
  return count == 0 ? std::vector<Index>() : top_k<Model>(gains, count).positions.to_vector();
}

}  // namespace

PreparedWeights::PreparedWeights(const ModelConfig& config, const WeightMap& weights, Precision precision,
                                 ThreadPool& pool) {
  const std::vector<ParameterShape> shapes = summarize(config).parameters;
  for (const ParameterShape& parameter : shapes) prepared_[parameter.name] = {};
  Arena arena;
  pool.for_each(shapes.size(), [&](std::size_t i) {
    const auto& [name, shape, multiplies] = shapes[i];
    const auto values = stored_parameter(weights, name, shape).read();
    if (multiplies) {
      const bool is_output = name == (config.tie_output ? "embedding.weight" : "output.weight");
      prepared_.at(name) = packed_storage(
          values.get(), shape[0], shape[1], precision, arena,
          is_output && precision == Precision::int8 ? outlier_features(config, weights) : std::vector<Index>());
    } else {
      const auto plain = detail::Array<float>::persistent(detail::sizes_of(axes::Model(element_count(shape))));
      plain.storage->write(0, values.get(), element_count(shape) * sizeof(float));
      prepared_.at(name) = plain.storage;
    }
  });
}

detail::Weight<float> PreparedWeights::make(const detail::ParameterRequest& request) {
  return {{{prepared_.at(request.name), detail::row_major(request.sizes)}}};
}

}  // namespace heed
