// The safetensors format: a JSON header that lists tensors, then their little-endian bytes.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "model/stored_model.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed {

using Metadata = std::map<std::string, std::string>;

struct Safetensors {
  RawTensors tensors;  ///< `as_weights` gives them as floats
  Metadata metadata;
};

/// Maps the file and checks every size and offset in its header; no value is read yet. Throws Error, as does
/// reading a tensor that fails its checksum.
Safetensors read_safetensors(const std::filesystem::path& file);

enum class Checksums { no, yes };

/// Writes or replaces the file whole or not at all, and durably, holding one tensor in memory at a time. The data
/// starts at a multiple of 64 bytes. The same arguments give the same bytes.
void write_safetensors(const std::filesystem::path& file, const RawTensors& tensors, const Metadata& metadata = {},
                       Checksums checksums = Checksums::no);

/// The same, as float32.
void write_safetensors(const std::filesystem::path& file, const WeightMap& weights, const Metadata& metadata = {},
                       Checksums checksums = Checksums::no);

}  // namespace heed
