#include <heed/pretrained.hpp>

#include "inference/loaded_model.hpp"
#include "inference/prepared_weights.hpp"
#include "inference/typed_network.hpp"
#include "model/summary.hpp"
#include "store/model_folder.hpp"

namespace heed {
namespace {

const inference::TypedNetwork& typed_network_of(const ConditionedModel& model, Family family) {
  require_family(model->config.family, {family}, model->name);
  return model->network().typed();
}

/// Makes each parameter with its stored values, which spares drawing random ones first.
class StoredParameters final : public detail::WeightSource<float> {
 public:
  StoredParameters(const WeightMap& weights, nn::Parameters<float>& parameters)
      : weights_(weights), parameters_(parameters) {}

  detail::Weight<float> make(const detail::ParameterRequest& request) override {
    const auto values = stored_parameter(weights_, request.name, request.info().shape).read();
    detail::ParameterRequest zeros = request;
    zeros.initializer = nn::init::constant(0);
    detail::Weight<float> weight = static_cast<WeightSource&>(parameters_).make(zeros);
    auto elements = parameters_.at(request.name).value();
    elements.assign(
        Tensor<float, nn::Element>::from(std::span(values.get(), elements.size()), nn::Element(elements.size())));
    return weight;
  }

 private:
  const WeightMap& weights_;
  nn::Parameters<float>& parameters_;
};

}  // namespace

const models::Decoder<>& decoder_of(const TextModel& model) {
  return *typed_network_of(ConditionedModel(model), Family::decoder).decoder;
}

const models::Encoder<>& encoder_of(const TextModel& model) {
  return typed_network_of(ConditionedModel(model), Family::encoder).encoder->encoder();
}

const models::EncoderDecoder<>& encoder_decoder_of(const Translator& translator) {
  return *typed_network_of(ConditionedModel(translator, {}), Family::encoder_decoder).encoder_decoder;
}

template <class Typed>
Typed load_pretrained(const std::string& model, nn::Parameters<float>& parameters,
                      const std::optional<nn::LoraOptions>& lora) {
  constexpr Family family = std::is_same_v<Typed, models::Decoder<>>   ? Family::decoder
                            : std::is_same_v<Typed, models::Encoder<>> ? Family::encoder
                                                                       : Family::encoder_decoder;
  const StoredModel stored = open_model(model);
  require_family(stored.config.family, {family}, model);
  if (lora) {
    const auto read = [&](const std::string& name, const std::vector<Index>& shape) {
      return stored_parameter(stored.weights, name, shape).read();
    };
    FrozenWeights frozen(read, Precision::float32);
    return Typed(nn::Scope<float>(frozen).with_lora(parameters, *lora), stored.config);
  }
  StoredParameters source(stored.weights, parameters);
  return Typed(source, stored.config);
}

template models::Decoder<> load_pretrained(const std::string&, nn::Parameters<float>&,
                                           const std::optional<nn::LoraOptions>&);
template models::Encoder<> load_pretrained(const std::string&, nn::Parameters<float>&,
                                           const std::optional<nn::LoraOptions>&);
template models::EncoderDecoder<> load_pretrained(const std::string&, nn::Parameters<float>&,
                                                  const std::optional<nn::LoraOptions>&);

}  // namespace heed
