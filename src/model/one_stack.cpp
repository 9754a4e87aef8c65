#include "model/one_stack.hpp"

template class heed::models::Decoder<heed::axes::Seq, float>;
template class heed::models::Encoder<heed::axes::Seq, float>;

namespace heed::model {

EncoderWithHead::EncoderWithHead(const nn::Scope<float>& blocks, const nn::Scope<float>& scope,
                                 const ModelConfig& config)
    : config_(config), encoder_(blocks, config) {
  if (config.head == EncoderHead::none) return;
  const Model width(config.width);
  if (config.has_head_dense())
    dense_.emplace(scope / "head" / "dense", width, width, detail::bias_if(!config.head_norm));
  if (config.has_head_norm()) norm_ = detail::make_norm(scope / "head" / "norm", config);
  if (config.head == EncoderHead::masked_tokens) {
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
  if (config_.classifies_texts() && config_.head_pools) {
    const auto means = pooled(encoder_(rows.tokens, pass), rows, Pooling::mean, Tokens(rows.lengths.size()));
    return repeat<"seq model -> batch seq model">(rename<Batch, Seq>(means), Batch(1));
  }
  // After the last attention, no other token matters to a text's class. That spares the last feed-forward layer.
  if (config_.classifies_texts()) {
    probes[encoder_.config().layers - 1].narrow = [&](States<Seq>& x) {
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
  if (norm_) return nn::activate(encoder_.config().activation, x);
  return config_.head == EncoderHead::text_class ? tanh(x) : relu(x);
}

}  // namespace heed::model
