#include "model/one_stack.hpp"

template class heed::models::Decoder<heed::axes::Seq, float>;
template class heed::models::Encoder<heed::axes::Seq, float>;

namespace heed::model {

EncoderWithHead::EncoderWithHead(const nn::Scope<float>& blocks, const nn::Scope<float>& scope,
                                 const ModelConfig& config)
    : head_(config.head), encoder_(blocks, config) {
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

States<Seq> EncoderWithHead::states(const PackedRows& rows, Pass<Seq> pass) const {
  nn::Sequences sequences = rows.sequences;
  pass.sequences = &sequences;
  if (encoder_.config().token_types > 1) pass.token_types = rows.types;
  Probes<Seq> probes = pass.probes ? *pass.probes : Probes<Seq>();
  pass.probes = &probes;
  // After the last attention, no other token matters to a text's class. That spares the last feed-forward layer.
  if (head_ == EncoderHead::text_class || head_ == EncoderHead::text_class_relu) {
    Probe<States<Seq>>& last = probes[encoder_.config().layers - 1].residual_mid;
    last = [&, own = last](States<Seq>& x) {
      if (own) own(x);
      Tokens firsts;
      for (Index row = 0; row < sequences.count(); ++row) firsts.push_back(sequences.place(row, 0));
      x = states_in(x, firsts);
      sequences = nn::Sequences(std::vector<Index>(firsts.size(), 1));
    };
  }
  return encoder_(rows.tokens, pass);
}

States<Seq> EncoderWithHead::features(const States<Seq>& states) const {
  if (!dense_) return states;
  const States<Seq> x = activated((*dense_)(states));
  return norm_ ? (*norm_)(x) : x;
}

States<Seq> EncoderWithHead::activated(const States<Seq>& x) const {
  if (head_ == EncoderHead::masked_tokens) return nn::activate(encoder_.config().activation, x);
  return head_ == EncoderHead::text_class ? tanh(x) : relu(x);
}

}  // namespace heed::model
