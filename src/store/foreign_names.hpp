// What Hugging Face's MarianMT and T5 call each of heed's parameters.
#pragma once

#include <string>
#include <vector>

#include "model/config.hpp"

namespace heed {

enum class Family { marian, t5 };

/// The tensors that make up a parameter of an encoder or decoder, without MarianMT's `model.` in front. A fused
/// projection gives its parts in order. Embeddings and the output layer give nothing: their names depend on sharing.
std::vector<std::string> foreign_names(const std::string& parameter, Family family, const ModelConfig& config);

}  // namespace heed
