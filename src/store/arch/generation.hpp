// The settings of a search or of sampling in a Hugging Face folder, in and out.
#pragma once

#include <functional>

#include "model/stored_model.hpp"
#include "support/json.hpp"

namespace heed {

/// The key of config.json under which an export keeps the model's Purpose. `transformers` passes over it.
inline constexpr const char* purpose_key = "heed_purpose";

/// Fills `generation` or `sampling`, `warnings` and the start token of a model that has its folder and config, from
/// generation_config.json, or else from `json`, which is the folder's config.json.
void read_generation(const JsonObject& json, StoredModel& model);

/// The inverse, for the settings that heed obeys but for the suppressed tokens and the start token. `exported_id` is
/// for a format that numbers the tokens anew.
nlohmann::json generation_settings(const GenerationDefaults& generation, int default_max_length,
                                   const std::function<Token(Token)>& exported_id = std::identity());

}  // namespace heed
