#include "inference/calibration.hpp"

#include <random>

#include <heed/nn/scope.hpp>
#include <heed/runtime.hpp>

#include "device/cpu/observed_matrix.hpp"
#include "inference/network.hpp"
#include "model/summary.hpp"

namespace heed {
namespace {

struct ObservedWeights final : detail::WeightSource<float> {
  explicit ObservedWeights(const WeightMap& stored) : weights(stored) {}

  detail::Weight<float> make(const detail::ParameterRequest& request) override {
    const StoredTensor& tensor = stored_parameter(weights, request.name, request.info().shape);
    const bool multiplies = request.use == detail::Use::product && request.name != "embedding.weight";
    const auto values = std::const_pointer_cast<float>(multiplies ? nullptr : tensor.read());
    const auto storage = multiplies ? std::make_shared<detail::Storage>(observed_matrix(
                                          tensor.read, tensor.shape[0], tensor.shape[1], squares[request.name]))
                                    : std::make_shared<detail::Storage>(values.get(), values);
    return {{{storage, detail::row_major(request.sizes)}}};
  }

  const WeightMap& weights;
  InputSquares squares;
};

}  // namespace

InputSquares calibrate(const StoredModel& model, int threads) {
  const Runtime runtime({.threads = threads});
  const ModelConfig& config = model.config;
  // Most vocabularies begin with their common tokens.
  Tokens tokens(config.positions == Positions::learned ? std::min(64, config.max_positions) : 64);
  std::minstd_rand draw;  // NOLINT(cert-msc32-c,cert-msc51-cpp): each start must round alike
  for (Token& token : tokens) token = static_cast<Token>(draw() % std::min(config.vocabulary, 8192));
  inference::Input input{tokens};
  if (config.family == Family::encoder_decoder) input.target = tokens;
  ObservedWeights observed(model.weights);
  inference::Network(config, observed).states({&input, 1});
  return std::move(observed.squares);
}

}  // namespace heed
