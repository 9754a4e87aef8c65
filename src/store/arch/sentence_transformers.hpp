// The files in which sentence-transformers says how a model's states become an embedding.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "model/stored_model.hpp"

namespace heed {

/// The first says that the folder is of that library, and the others may be missing.
inline constexpr std::array embedding_file_names{"modules.json", "sentence_bert_config.json",
                                                 "config_sentence_transformers.json", "1_Pooling/config.json"};

/// Empty for a folder that has no such files. What heed cannot follow becomes the result's `fault`, since the model is
/// good for other work.
std::optional<EmbeddingSettings> read_embedding_settings(const std::filesystem::path& folder);

/// By their paths in the folder.
std::map<std::string, std::string> embedding_files(const EmbeddingSettings& settings, const ModelConfig& config);

}  // namespace heed
