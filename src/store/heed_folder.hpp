// heed's own model folders.
#pragma once

#include <filesystem>
#include <functional>

#include "store/formats/safetensors.hpp"
#include "support/json.hpp"

namespace heed {

/// What the folder's config.json says of the model.
StoredModel parse_heed_config(const JsonObject& json);

/// Everything but the tokenizers. If the folder holds an adapter, `open_base` gives its base model.
StoredModel open_heed_folder(const std::filesystem::path& folder, const JsonObject& json,
                             const std::function<StoredModel(const std::string& name)>& open_base);

/// Writes a heed folder, making it if need be and replacing the files of a model that is there; the caller decides
/// whether that is wanted. Each file is replaced whole and durably, and `config.json` comes last, so a first save
/// that is cut short leaves no model, and a later save of the same shape and tokenizers leaves the old or the new.
/// `metadata` goes into `model.safetensors`. Of a model with an adapter, just the adapter's weights are written.
void save_model(const std::filesystem::path& folder, const StoredModel& model, const Metadata& metadata = {});

}  // namespace heed
