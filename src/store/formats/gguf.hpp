// Writing GGUF, version 3, the format of llama.cpp: typed metadata, a list of tensors, then their values.
#pragma once

#include <variant>

#include "store/formats/raw_tensor.hpp"

namespace heed {

/// A single `int` is written as unsigned, which is what llama.cpp wants of sizes and ids.
using GgufValue =
    std::variant<int, float, bool, std::string, std::vector<int>, std::vector<float>, std::vector<std::string>>;
using GgufMetadata = std::map<std::string, GgufValue>;

/// In float32. Writes or replaces the file whole or not at all, holding one tensor in memory at a time.
void write_gguf(const std::filesystem::path& file, const GgufMetadata& metadata, const WeightMap& tensors);

}  // namespace heed
