// Reading a Hugging Face MarianMT or T5 folder as options and weights of heed's one Transformer.
#pragma once

#include <filesystem>

#include "store/foreign_names.hpp"
#include "store/model_folder.hpp"
#include "support/json.hpp"

namespace heed {

/// The family that a config.json describes. Throws Error, naming the architecture, for any other.
Family family_of(const JsonObject& json);

/// The options in a config.json. Which tables are shared is left at its default, since only the weights tell.
ModelConfig pretrained_config(Family family, const JsonObject& json);

/// The defaults in a generation_config.json, or in the config.json of a model from before that file existed.
GenerationDefaults pretrained_generation(const JsonObject& json);

/// Everything but the tokenizers. `json` is the folder's config.json.
StoredModel import_pretrained(const std::filesystem::path& folder, Family family, const JsonObject& json);

/// Adds padding, and the rows that the target's tokenizer has no token for, to the suppressed tokens.
void suppress_unspeakable(StoredModel& model);

}  // namespace heed
