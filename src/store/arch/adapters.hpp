// Low-rank adapters: merging them into weights, and the folders of Hugging Face's peft.
#pragma once

#include <filesystem>
#include <string>

#include "store/arch/architecture.hpp"

namespace heed {

inline constexpr const char* adapter_config_name = "adapter_config.json";
inline constexpr std::array adapter_weight_names{"adapter_model.safetensors", "adapter_model.bin"};

/// The name of a matrix's `lora_a` or `lora_b`, which is the `factor`.
std::string factor_name(const std::string& matrix, std::string_view factor);

/// The weights of a model of this shape. Each is merged when it is read. Throws Error if the parts do not fit.
WeightMap merged_weights(const ModelConfig& config, const Adapter& adapter);

/// The folder or hub name of the model that a peft adapter was trained on. Throws Error for a kind of adapter, or a
/// setting, that heed lacks.
std::string peft_base_model(const JsonObject& adapter_config);

/// Merges the peft adapter in `folder` into a checkpoint's tensors, whose names lack the architecture's `wrapper`.
void apply_peft_adapter(const std::filesystem::path& folder, const std::string& wrapper, RawTensors& tensors);

/// The files of peft for a model that has an adapter.
ExportedModel peft_files(const StoredModel& model);

}  // namespace heed
