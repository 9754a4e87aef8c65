// The public decoder and encoder, compiled once for the library, and the heads that published encoders come with.
#pragma once

#include <heed/models.hpp>

#include "model/packed_rows.hpp"

extern template class heed::models::Decoder<heed::axes::Seq, float>;
extern template class heed::models::Encoder<heed::axes::Seq, float>;

namespace heed::model {

/// Tokens, or a classifier's classes.
using Logits = Var<float, Batch, Seq, Vocab>;

class EncoderWithHead {
 public:
  EncoderWithHead(const nn::Scope<float>& scope, const ModelConfig& config) : EncoderWithHead(scope, scope, config) {}
  /// With LoRA the head is trained whole, so its `scope` is not that of the blocks.
  EncoderWithHead(const nn::Scope<float>& blocks, const nn::Scope<float>& scope, const ModelConfig& config);

  const Encoder<>& encoder() const { return encoder_; }
  /// The last states of every token, or for a classifier of whole texts just one for each text.
  States<Seq> states(const PackedRows& rows, Pass<Seq> pass) const;
  /// What the head gives its output layer.
  States<Seq> features(const States<Seq>& states) const;
  const nn::OutputLayer<Model, Vocab>& output() const { return *output_; }
  /// For each position of `states`; a whole text's class is that of its first. The model must have a head.
  Logits logits(const States<Seq>& states) const { return (*output_)(features(states)); }
  /// What follows the head's dense layer.
  States<Seq> activated(const States<Seq>& x) const;

 private:
  ModelConfig config_;
  Encoder<> encoder_;
  std::optional<nn::Linear<Model, Model>> dense_;
  std::optional<nn::LayerNorm<Model>> norm_;
  std::optional<nn::OutputLayer<Model, Vocab>> output_;
};

}  // namespace heed::model
