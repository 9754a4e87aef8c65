// Opening a model wherever it came from, and saving one as a heed folder.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "model/stored_model.hpp"
#include "store/heed_folder.hpp"

namespace heed {

/// It must not look at the tokenizers.
using UseWeights = std::function<void(const StoredModel&)>;

/// The folder itself, or the one in the cache for a hub name. Throws Error if there is none.
std::filesystem::path locate_model(std::string_view name);

/// Opens a folder of heed, Hugging Face or peft, or a hub name such as `google-t5/t5-small` that is in the cache. It
/// checks that all parts fit together, reads no weight yet and never uses the network. Throws Error, as does
/// reading a weight that is damaged or not finite. `meanwhile` is called while another thread reads the tokenizers.
StoredModel open_model(std::string_view folder_or_name, const UseWeights& meanwhile = {});

/// From its config.json alone.
Family model_family(std::string_view folder_or_name);

/// Throws UsageError, saying what the model called `name` is good for, unless it is of a suited family.
void require_family(Family family, std::initializer_list<Family> suited, std::string_view name);

}  // namespace heed
