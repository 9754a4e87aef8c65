#include "inference/prepared_weights.hpp"

#include <heed/tensor.hpp>

#include "device/devices.hpp"
#include "inference/calibration.hpp"
#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed {
namespace {

/// The features that a decoder's last norm makes far larger than the rest, as GPT-2's does. There are at most 16.
std::vector<Index> outlier_features(const ModelConfig& config, const WeightMap& weights) {
  if (config.family != Family::decoder || config.norm == NormPlacement::post) return {};
  using axes::Model;
  const auto stored = stored_parameter(weights, "decoder.norm.weight", {config.width}).read();
  const auto gains = abs(Tensor<float, Model>::from(std::span(stored.get(), config.width), Model(config.width)));
  const float median = sort<Model>(gains).at<Model>(config.width / 2).item();
  const Index count = std::min<Index>(16, sum(gains > 3 * median).item());
  return count == 0 ? std::vector<Index>() : top_k<Model>(gains, count).positions.to_vector();
}

}  // namespace

PreparedWeights::PreparedWeights(const StoredModel& model, Precision precision, ThreadPool& pool, bool dequantize) {
  const ModelConfig& config = model.config;
  std::vector<ParameterShape> shapes = summarize(config).parameters;
  WeightMap weights = model.adapter ? model.adapter->trained : model.weights;
  if (model.adapter) {
    for (const auto& [name, tensor] : weights) {
      if (name.find(".lora_") != std::string::npos) shapes.push_back({name, tensor.shape});
    }
    weights.insert(model.adapter->base.begin(), model.adapter->base.end());
  }
  for (const ParameterShape& parameter : shapes) prepared_[parameter.name] = {};
  const std::string output = config.tie_output ? "embedding.weight" : "output.weight";
  const auto keeps_codes = [&](const ParameterShape& parameter) {
    const auto& quantized = stored_parameter(weights, parameter.name, parameter.shape).quantized;
    return quantized && !dequantize && (precision != Precision::int4 || !parameter.is_linear || quantized().bits <= 4);
  };
  const bool rounds_to_int4 =
      precision == Precision::int4 &&
      std::ranges::any_of(shapes, [&](const ParameterShape& each) { return each.is_linear && !keeps_codes(each); });
  const InputSquares squares = rounds_to_int4 ? calibrate(model, static_cast<int>(pool.size())) : InputSquares();
  Arena arena;
  pool.for_each(shapes.size(), [&](std::size_t i) {
    const auto& [name, shape, multiplies, is_linear] = shapes[i];
    if (is_linear && model.adapter && model.adapter->in_memory.contains(name)) {
      prepared_.at(name) = model.adapter->in_memory.at(name);
      return;
    }
    const StoredTensor tensor = stored_parameter(weights, name, shape);
    if (keeps_codes(shapes[i]) && (multiplies || name == "embedding.weight")) {
      prepared_.at(name) = quantized_storage(tensor.quantized(), shape[0], shape[1], arena);
      if (prepared_.at(name)) return;
    }
    const auto values = tensor.read();
    if (multiplies) {
      MatrixInputs inputs{.is_output_layer = name == output};
      if (inputs.is_output_layer && precision != Precision::float32)
        inputs.outliers = outlier_features(config, weights);
      if (squares.contains(name)) inputs.mean_squares = squares.at(name);
      prepared_.at(name) = packed_storage(values.get(), shape[0], shape[1], precision, arena, inputs);
    } else {
      prepared_.at(name) = plain_storage({values.get(), element_count(shape)});
    }
  });
}

detail::Weight<float> PreparedWeights::make(const detail::ParameterRequest& request) {
  return {{{prepared_.at(request.name), detail::row_major(request.sizes)}}};
}

detail::Weight<float> FrozenWeights::make(const detail::ParameterRequest& request) {
  std::shared_ptr<detail::Storage>& storage = prepared_[request.name];
  if (!storage) {
    const std::vector<Index> shape = request.info().shape;
    const auto values = read_(request.name, shape);
    storage = request.use == detail::Use::product ? frozen_storage(values.get(), shape[0], shape[1], precision_)
                                                  : plain_storage({values.get(), element_count(shape)});
  }
  return {{{storage, detail::row_major(request.sizes)}}};
}

}  // namespace heed
