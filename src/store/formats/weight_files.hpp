// The weight files of a Hugging Face folder.
#pragma once

#include <array>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "store/formats/raw_tensor.hpp"

namespace heed {

/// The files that may hold or list the weights, the preferred one first.
constexpr std::array<std::string_view, 4> checkpoint_names{"model.safetensors", "model.safetensors.index.json",
                                                           "pytorch_model.bin", "pytorch_model.bin.index.json"};

/// The first of `checkpoint_names` that the folder has, or an empty path.
std::filesystem::path find_checkpoint(const std::filesystem::path& folder);

/// The plain names of the files that hold the weights: the shards if `checkpoint` is an index, or else its own.
std::set<std::string> shard_names(const std::filesystem::path& checkpoint);

/// The tensors of all shards.
RawTensors read_checkpoint(const std::filesystem::path& checkpoint);

}  // namespace heed
