// Writing a model as a Hugging Face MarianMT folder.
#pragma once

#include <filesystem>

#include "store/model_folder.hpp"

namespace heed {

/// Writes weights, tokenizer and settings to a new or empty folder, and leaves none of them if it fails. Throws Error,
/// with each reason, for a model that the format cannot express.
void export_marian(const StoredModel& model, const std::filesystem::path& folder);

}  // namespace heed
