// State dictionaries written by `torch.save`, such as pytorch_model.bin.
#pragma once

#include <filesystem>

#include "store/formats/raw_tensor.hpp"

namespace heed {

/// Maps a file in the zip form or the form before PyTorch 1.6, and checks that each tensor lies within its storage.
/// Nothing in the file is run, and a value that is not a tensor is refused. Throws Error.
RawTensors read_torch_file(const std::filesystem::path& file);

}  // namespace heed
