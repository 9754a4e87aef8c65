// Published and saved models as typed ones: to go on from their states with tensor operations, or to train them.
#pragma once

#include <heed/language_model.hpp>
#include <heed/models.hpp>

// The library has compiled these.
extern template class heed::models::Decoder<heed::axes::Seq, float>;
extern template class heed::models::Encoder<heed::axes::Seq, float>;
extern template class heed::models::EncoderDecoder<float>;

namespace heed {

/// They live as long as any handle on the model, and take no notice of `ablate`. Their weights can be read, and
/// gradients pass through them but are not kept for them. The first two throw UsageError for a model of the other kind.
const models::Decoder<>& decoder_of(const TextModel& model);
const models::Encoder<>& encoder_of(const TextModel& model);
const models::EncoderDecoder<>& encoder_decoder_of(const Translator& translator);
/// The result would outlive a temporary; keep the model in a variable.
void decoder_of(const TextModel&&) = delete;
void encoder_of(const TextModel&&) = delete;
void encoder_decoder_of(const Translator&&) = delete;

/// Builds a model whose parameters lie in `parameters`, in float32 and with the checkpoint's values, ready to train:
///
///     nn::Parameters parameters;
///     const auto gpt = load_pretrained<models::Decoder<>>("openai-community/gpt2", parameters);
///
/// `Typed` is `models::Decoder<>`, `models::Encoder<>` or `models::EncoderDecoder<>`; an encoder comes without its
/// head. `model` is as for a TextModel. Throws UsageError for a model of another family.
///
/// With `lora`, the checkpoint's weights are frozen, in 16 bits if they were published so, and `parameters` gets just
/// the adapters.
template <class Typed>
Typed load_pretrained(const std::string& model, nn::Parameters<float>& parameters,
                      const std::optional<nn::LoraOptions>& lora = {});

}  // namespace heed
