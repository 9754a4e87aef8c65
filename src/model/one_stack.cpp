#include "model/one_stack.hpp"

template class heed::models::Decoder<heed::axes::Seq, float>;
template class heed::models::Encoder<heed::axes::Seq, float>;

namespace heed::model {

EncoderWithHead::EncoderWithHead(const nn::Scope<float>& scope, const ModelConfig& config)
    : head_(config.head), encoder_(scope, config) {
  if (head_ == EncoderHead::none) return;
  const Model width(config.width);
  if (head_ != EncoderHead::token_classes) dense_.emplace(scope / "head" / "dense", width, width);
  if (head_ == EncoderHead::masked_tokens) {
    norm_ = detail::make_norm(scope / "head" / "norm", config);
    output_ = detail::make_output(scope / "output", config, encoder_.embedding());
  } else {
    output_.emplace(scope / "classifier", width, Vocab(config.classes));
  }
}

Logits EncoderWithHead::logits(const States<Seq>& states) const {
  if (!dense_) return (*output_)(states);
  const States<Seq> x = activated((*dense_)(states));
  return (*output_)(norm_ ? (*norm_)(x) : x);
}

States<Seq> EncoderWithHead::activated(const States<Seq>& x) const {
  if (head_ == EncoderHead::masked_tokens) return nn::activate(encoder_.config().activation, x);
  return head_ == EncoderHead::text_class ? tanh(x) : relu(x);
}

}  // namespace heed::model
