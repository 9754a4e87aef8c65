// What lies inside a Network. The blocks are slow to compile, so only the files that call them include this.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "inference/network.hpp"
#include "model/one_stack.hpp"
#include "model/transformer.hpp"

namespace heed::inference {

struct TypedNetwork {
  ModelConfig config;
  std::optional<nn::LoraOptions> lora;
  /// The one of these three that the family calls for is set.
  std::optional<models::Decoder<>> decoder{};
  std::optional<model::EncoderWithHead> encoder{};
  std::optional<models::EncoderDecoder<float>> encoder_decoder{};
  /// They share their elements with the layers.
  std::map<std::string, detail::Array<float>> parameters{};

  /// Of a decoder or an encoder-decoder.
  const nn::OutputLayer<Model, Vocab>& output() const {
    return decoder ? decoder->output() : encoder_decoder->output();
  }
};

/// The probes of one stack, along that stack's own axis. `probes` must outlive it.
template <class Along>
class StackProbes {
 public:
  StackProbes(const Probes& probes, AttentionKind stack, int heads);
  StackProbes(const StackProbes&) = delete;
  StackProbes& operator=(const StackProbes&) = delete;

  models::Probes<Along> blocks;
  models::Pass<Along> pass{.probes = &blocks};

 private:
  models::AttentionProbes<Along>& attention_at(const Place& place);
  void attach(const ProbeSite& site, const std::function<void(Activations&)>& probe);
  Tensor<const Token, Batch, Seq> positions_of(const ProbeSite& site, const Activations& x) const;

  Index first_ = 0;
};

extern template class StackProbes<Seq>;
extern template class StackProbes<axes::Source>;
extern template class StackProbes<axes::Target>;

}  // namespace heed::inference
