// The sections of a heed folder's config.json.
#pragma once

#include "model/stored_model.hpp"
#include "support/json.hpp"

namespace heed {

/// The newest format that this version reads. An encoder-decoder needs no more than format 1, and is written as that.
constexpr int folder_format_version = 2;

nlohmann::json to_json(const ModelConfig& config);
nlohmann::json to_json(const GenerationDefaults& generation);
nlohmann::json to_json(const SamplingDefaults& sampling);

/// These throw Error if a key is missing, unknown or of the wrong type.
ModelConfig model_config_from(const JsonObject& section);
GenerationDefaults generation_from(const JsonObject& section);
SamplingDefaults sampling_from(const JsonObject& section);

}  // namespace heed
