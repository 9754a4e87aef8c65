// Language models in llama.cpp's files, in and out.
#pragma once

#include <heed/precision.hpp>

#include "model/stored_model.hpp"
#include "store/formats/gguf.hpp"

namespace heed {

/// Everything but the tokenizers. Both throw Error, without the file's name.
StoredModel import_gguf(const GgufFile& file);
/// Also adds the tokens that end a turn to the model's.
void add_gguf_tokenizer(const GgufFile& file, StoredModel& model);

/// Writes a decoder and its tokenizer to a new file, and returns the context that it has there. Throws Error for one
/// that would run differently in llama.cpp. `squares` guide the rounding to `int4`.
int export_gguf(const StoredModel& model, const std::filesystem::path& file, Precision precision = Precision::float32,
                const InputSquares& squares = {});

}  // namespace heed
