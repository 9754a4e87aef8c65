// The sections of a heed folder's config.json.
#pragma once

#include "model/stored_model.hpp"
#include "support/json.hpp"

namespace heed {

/// The newest format that this version reads. A model is written in the oldest that holds it: 1 for an encoder-decoder,
/// 2 for a decoder, and 3 for an encoder or an adapter.
constexpr int folder_format_version = 3;

nlohmann::json to_json(const ModelConfig& config);
nlohmann::json to_json(const GenerationDefaults& generation);
nlohmann::json to_json(const SamplingDefaults& sampling);
nlohmann::json to_json(const EmbeddingSettings& embedding);

/// These throw Error if a key is missing, unknown or of the wrong type.
ModelConfig model_config_from(const JsonObject& section);
GenerationDefaults generation_from(const JsonObject& section);
SamplingDefaults sampling_from(const JsonObject& section);
EmbeddingSettings embedding_from(const JsonObject& section);

}  // namespace heed
