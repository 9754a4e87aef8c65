#include "model/summary.hpp"

#include "model/one_stack.hpp"
#include "model/transformer.hpp"

namespace heed {
namespace {

class Recorder final : public detail::WeightSource<float> {
 public:
  detail::Weight<float> make(const detail::ParameterRequest& request) override {
    const detail::Layout layout = detail::row_major(request.sizes);
    ParameterShape& parameter = summary.parameters.emplace_back(ParameterShape{request.name, request.info().shape});
    summary.parameter_count += layout.elements();
    if (request.use == detail::Use::product) {
      count_product(parameter, request.along);
      parameter.is_linear = !request.along.empty();
      summary.activations += static_cast<double>(parameter.shape[0] + parameter.shape[1]);
    }
    // A norm's input, and the residual sum beside it.
    if (request.use == detail::Use::gain) summary.activations += 2 * static_cast<double>(layout.elements());
    return {{detail::Array<float>::over(nullptr, layout)}};
  }

  void note_tied(const std::string& name) override {
    count_product(*std::ranges::find(summary.parameters, name, &ParameterShape::name), "");
  }

  void note_attention(std::string_view queries, std::string_view keys, Index width) override {
    summary.attention_multiply_adds[{std::string(queries), std::string(keys)}] += 2 * static_cast<double>(width);
  }

  ModelSummary summary;

 private:
  void count_product(ParameterShape& parameter, std::string_view along) {
    parameter.multiplies = true;
    summary.multiply_adds[std::string(along)] += static_cast<double>(parameter.shape[0] * parameter.shape[1]);
  }
};

}  // namespace

ModelSummary summarize(const ModelConfig& config) {
  Recorder recorder;
  switch (config.family) {
    case Family::encoder_decoder:
      static_cast<void>(model::Transformer(recorder, config));
      break;
    case Family::decoder:
      static_cast<void>(models::Decoder<>(recorder, config));
      break;
    case Family::encoder:
      static_cast<void>(model::EncoderWithHead(recorder, config));
  }
  return std::move(recorder.summary);
}

const StoredTensor& stored_parameter(const WeightMap& weights, const std::string& name,
                                     const std::vector<std::int64_t>& shape) {
  const auto found = weights.find(name);
  if (found == weights.end()) throw Error("the weights lack '" + name + "'");
  if (found->second.shape != shape) throw ShapeError("the weights' '" + name + "' does not fit the model's shape");
  return found->second;
}

}  // namespace heed
