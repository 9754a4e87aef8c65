// Checksums in the metadata of a safetensors file: one for the header, and one for each tensor.
#pragma once

#include <string>

#include "store/formats/safetensors.hpp"

namespace heed {

inline constexpr const char* checksums_key = "heed.checksums";

/// The value for `checksums_key`, which `metadata` must not have yet. It reads each tensor.
std::string checksums_of(const RawTensors& tensors, const Metadata& metadata);

/// If the file has checksums, takes them out of its metadata, checks the header, and makes each tensor check its bytes
/// whenever they are read. So a tensor is hashed when it is wanted anyway, and by the thread that wants it.
void attach_checksums(Safetensors& contents, const std::string& file);

}  // namespace heed
