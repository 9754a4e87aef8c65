// The typed model behind a loaded one, to go on from its states with tensor operations.
#pragma once

#include <heed/language_model.hpp>
#include <heed/models.hpp>

// The library has compiled these.
extern template class heed::models::Decoder<heed::axes::Seq, float>;
extern template class heed::models::Encoder<heed::axes::Seq, float>;

namespace heed {

/// They live as long as any handle on the model, keep no gradients for their weights, and take no notice of `ablate`.
/// Both throw UsageError for a model of the other kind.
const models::Decoder<>& decoder_of(const TextModel& model);
const models::Encoder<>& encoder_of(const TextModel& model);

}  // namespace heed
