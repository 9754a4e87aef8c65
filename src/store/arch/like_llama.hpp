// What the architectures share that have rotary positions, most of which also have Llama's names and keys.
#pragma once

#include <functional>

#include "store/arch/architecture.hpp"

namespace heed {

float yarn_amplitude(float factor);

/// Sets the base, the scaling and the rotated part of a head, whose size must be set. `rope` is the object for those in
/// `json`, which by default is where `transformers` looks.
void read_rotary(const JsonObject& json, ModelConfig& config, const std::optional<JsonObject>& rope = {});
/// The keys for a model with one kind of rotary positions.
nlohmann::json rotary_settings(const ModelConfig& config);
/// The same two for a model whose layers with a window have their own. Older files give the two bases by these keys.
void read_both_rotaries(const JsonObject& json, ModelConfig& config, const char* global_key, const char* local_key);
nlohmann::json both_rotary_settings(const ModelConfig& config, const char* global_key, const char* local_key);

/// Gives this window to the layers that `layer_types` names, or without that key to those that are `usually_local`.
void read_windows(const JsonObject& json, ModelConfig& config, int window,
                  const std::function<bool(int layer)>& usually_local);
std::vector<std::string> layer_types(const ModelConfig& config);

/// All but windows.
ModelConfig like_llama_config(const JsonObject& json);
WeightNames like_llama_names(const ModelConfig& config);
/// `tensors` lack their wrapper. `settings` are what the architecture adds to Llama's.
ExportedModel export_like_llama(const StoredModel& model, const Architecture& architecture, const WeightMap& tensors,
                                const nlohmann::json& settings);
Architecture like_llama(const std::string& type, const std::string& stem, ModelConfig (*read_config)(const JsonObject&),
                        ExportedModel (*write)(const StoredModel&));

}  // namespace heed
