// The three families of Transformer. Each turns tokens into states; a decoder's `output()` turns those into logits.
#pragma once

#include <heed/models/stack.hpp>

namespace heed {
namespace detail {

template <class T>
nn::Embedding<axes::Vocab, axes::Model, T> make_embedding(const nn::Scope<T>& scope, int vocabulary,
                                                          const models::Config& config) {
  if (vocabulary < 1) throw UsageError("a model needs a vocabulary; set it in the Config");
  return {scope, axes::Vocab(vocabulary), axes::Model(config.width)};
}

template <class T>
nn::OutputLayer<axes::Model, axes::Vocab, T> make_output(const nn::Scope<T>& scope, const models::Config& config,
                                                         const nn::Embedding<axes::Vocab, axes::Model, T>& embedding) {
  using Layer = nn::OutputLayer<axes::Model, axes::Vocab, T>;
  const nn::Bias bias = bias_if(config.output_bias);
  return (config.tie_output ? Layer(scope, embedding, bias)
                            : Layer(scope, axes::Model(config.width), axes::Vocab(config.vocabulary), bias))
      .capped(config.logit_cap);
}

/// Integers that are not `TokenIds` already, such as those from `argmax`.
template <class X>
concept OtherIds = AnyTensor<X> && counts<typename X::value_type> &&
                   (X::read_only || !std::is_same_v<typename X::value_type, std::int32_t>);

/// An id that does not fit stays outside every vocabulary, where a cast would wrap it around.
auto narrowed_ids(const OtherIds auto& tokens) {
  return cast<std::int32_t>(clamp(cast<Index>(tokens), -1, std::numeric_limits<std::int32_t>::max()));
}

template <class X>
X scaled_for_output(const X& states, const models::Config& config) {
  return config.scale_output ? states / std::sqrt(static_cast<typename X::value_type>(config.width)) : states;
}

}  // namespace detail

namespace models {

/// Every position sees every other, as in BERT.
template <PlainAxis Along = axes::Seq, class T = float>
class Encoder {
 public:
  Encoder(const std::type_identity_t<nn::Scope<T>>& scope, const Config& config);

  States<Along, T> operator()(const TokenIds<Along>& tokens, const Pass<Along, T>& pass = {}) const;
  States<Along, T> operator()(const detail::OtherIds auto& tokens, const Pass<Along, T>& pass = {}) const {
    return (*this)(detail::narrowed_ids(tokens), pass);
  }

  const Config& config() const { return config_; }
  const nn::Embedding<axes::Vocab, axes::Model, T>& embedding() const { return embedding_; }
  const Stack<Along, void, T>& stack() const { return stack_; }

 private:
  using Type = Axis<"token_type">;
  Config config_;
  nn::Embedding<axes::Vocab, axes::Model, T> embedding_;
  std::optional<nn::Embedding<Type, axes::Model, T>> types_;
  Stack<Along, void, T> stack_;
};

/// Each position sees those up to itself and predicts the next token, as in GPT and Llama.
template <PlainAxis Along = axes::Seq, class T = float>
class Decoder {
 public:
  Decoder(const std::type_identity_t<nn::Scope<T>>& scope, const Config& config);

  States<Along, T> operator()(const TokenIds<Along>& tokens, const Pass<Along, T>& pass = {}) const;
  States<Along, T> operator()(const detail::OtherIds auto& tokens, const Pass<Along, T>& pass = {}) const {
    return (*this)(detail::narrowed_ids(tokens), pass);
  }

  const Config& config() const { return config_; }
  const nn::Embedding<axes::Vocab, axes::Model, T>& embedding() const { return embedding_; }
  const Stack<Along, void, T>& stack() const { return stack_; }
  const nn::OutputLayer<axes::Model, axes::Vocab, T>& output() const { return output_; }

 private:
  Config config_;
  nn::Embedding<axes::Vocab, axes::Model, T> embedding_;
  Stack<Along, void, T> stack_;
  nn::OutputLayer<axes::Model, axes::Vocab, T> output_;
};

/// The model of "Attention Is All You Need" (Vaswani et al. 2017), and of MarianMT and T5.
template <class T = float>
class EncoderDecoder {
  using Source = axes::Source;
  using Target = axes::Target;

 public:
  EncoderDecoder(const std::type_identity_t<nn::Scope<T>>& scope, const Config& config);

  /// The result keeps the pass's mask and sequences.
  Encoded<Source, T> encode(const TokenIds<Source>& source, const Pass<Source, T>& pass = {}) const;
  Encoded<Source, T> encode(const detail::OtherIds auto& source, const Pass<Source, T>& pass = {}) const {
    return encode(detail::narrowed_ids(source), pass);
  }

  /// `previous` is the target shifted right; whatever stands at position 0 is taken as the start.
  States<Target, T> decode(const TokenIds<Target>& previous, const Encoded<Source, T>& memory,
                           const Pass<Target, T>& pass = {}) const;
  States<Target, T> decode(const detail::OtherIds auto& previous, const Encoded<Source, T>& memory,
                           const Pass<Target, T>& pass = {}) const {
    return decode(detail::narrowed_ids(previous), memory, pass);
  }

  const Config& config() const { return config_; }
  const nn::OutputLayer<axes::Model, axes::Vocab, T>& output() const { return output_; }

 private:
  static Config for_encoder(Config config) {
    if (config.encoder_layers != 0) config.layers = config.encoder_layers;
    if (config.source_vocabulary == 0 || config.source_vocabulary == config.vocabulary) return config;
    if (config.share_embeddings)
      throw UsageError("shared embeddings need one vocabulary; set share_embeddings to false");
    config.vocabulary = config.source_vocabulary;
    return config;
  }

  Config config_;
  nn::Embedding<axes::Vocab, axes::Model, T> target_embedding_, source_embedding_;
  Stack<Source, void, T> encoder_;
  Stack<Target, Source, T> decoder_;
  nn::OutputLayer<axes::Model, axes::Vocab, T> output_;
};

// Outside the classes, so that `extern template` spares other files their compilation.

template <PlainAxis Along, class T>
Encoder<Along, T>::Encoder(const std::type_identity_t<nn::Scope<T>>& scope, const Config& config)
    : config_(config),
      embedding_(detail::make_embedding(scope / "embedding", config.vocabulary, config)),
      stack_(scope / "encoder", config, Direction::bidirectional) {
  if (config.token_types > 0)
    types_.emplace(scope / "token_types", Type(config.token_types), axes::Model(config.width));
}

template <PlainAxis Along, class T>
States<Along, T> Encoder<Along, T>::operator()(const TokenIds<Along>& tokens, const Pass<Along, T>& pass) const {
  if (!types_) return stack_(embedding_(tokens), pass);
  return stack_(embedding_(tokens) + (*types_)(pass.token_types.value_or(tokens * 0)), pass);
}

template <PlainAxis Along, class T>
Decoder<Along, T>::Decoder(const std::type_identity_t<nn::Scope<T>>& scope, const Config& config)
    : config_(config),
      embedding_(detail::make_embedding(scope / "embedding", config.vocabulary, config)),
      stack_(scope / "decoder", config, Direction::causal),
      output_(detail::make_output(scope / "output", config, embedding_)) {}

template <PlainAxis Along, class T>
States<Along, T> Decoder<Along, T>::operator()(const TokenIds<Along>& tokens, const Pass<Along, T>& pass) const {
  return detail::scaled_for_output(stack_(embedding_(tokens), pass), config_);
}

template <class T>
EncoderDecoder<T>::EncoderDecoder(const std::type_identity_t<nn::Scope<T>>& scope, const Config& config)
    : config_(config),
      target_embedding_(detail::make_embedding(scope / "embedding", config.vocabulary, config)),
      source_embedding_(config.share_embeddings ? target_embedding_
                                                : detail::make_embedding(scope / "source_embedding",
                                                                         for_encoder(config).vocabulary, config)),
      encoder_(scope / "encoder", for_encoder(config), Direction::bidirectional),
      decoder_(scope / "decoder", config, Direction::causal),
      output_(detail::make_output(scope / "output", config, target_embedding_)) {}

template <class T>
auto EncoderDecoder<T>::encode(const TokenIds<Source>& source, const Pass<Source, T>& pass) const
    -> Encoded<Source, T> {
  return {encoder_(source_embedding_(source), pass), pass.mask, pass.sequences};
}

template <class T>
auto EncoderDecoder<T>::decode(const TokenIds<Target>& previous, const Encoded<Source, T>& memory,
                               const Pass<Target, T>& pass) const -> States<Target, T> {
  const auto is_start = by_token<Target>(arange(previous.axis<Target>()) + pass.first() == 0, pass.sequences);
  States<Target, T> x = target_embedding_(where(is_start, config_.start_token.value_or(0), previous));
  if (pass.first() == 0 && !config_.start_token) x = where(is_start, T{0}, x);
  return detail::scaled_for_output(decoder_(x, memory, pass), config_);
}

}  // namespace models
}  // namespace heed
