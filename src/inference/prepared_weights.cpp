#include "inference/prepared_weights.hpp"

#include <heed/tensor.hpp>

#include "device/cpu/machine.hpp"
#include "device/cpu/outliers.hpp"
#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed {
namespace {

/// The features that a decoder's last norm makes far larger than the rest, as GPT-2's does. There are at most 16.
std::vector<Index> outlier_features(const ModelConfig& config, const WeightMap& weights) {
  if (config.family != Family::decoder || config.norm != NormPlacement::pre) return {};
  using axes::Model;
  const auto stored = stored_parameter(weights, "decoder.norm.weight", {config.width}).read();
  const auto gains =
      abs(Tensor<const float, Model>::borrow(std::span(stored.get(), config.width), Model(config.width)));
  const float median = sort<Model>(gains).at<Model>(config.width / 2).item();
  const Index count = std::min<Index>(16, sum(gains > 3 * median).item());
  return count == 0 ? std::vector<Index>() : top_k<Model>(gains, count).positions.to_vector();
}

}  // namespace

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
    if (multiplies && precision && pack != nullptr) {
      const auto values = stored.read();
      prepared.packed = pack(values.get(), shape[0], shape[1], *precision, arena);
      if (precision == Precision::int8 && name == (config.tie_output ? "embedding.weight" : "output.weight"))
        prepared.packed =
            with_exact_inputs(prepared.packed, values.get(), shape[0], shape[1], outlier_features(config, weights));
    }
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
