// A tokenizer as GGUF's metadata has it.
#pragma once

#include "store/gguf/gguf_model.hpp"

namespace heed {

enum class GgufToken { normal = 1, unknown = 2, control = 3, user_defined = 4, unused = 5, byte = 6 };

/// llama.cpp reads no patterns: it has the well-known ones built in, under names. In these, `[GPT-2]` stands for that
/// model's, and `[digits]` for a step that parts them. Of several names for one, the usual one comes first.
std::vector<std::pair<std::string, std::string>> gguf_pre_tokenizers();

/// The keys under `tokenizer.ggml.`.
GgufMetadata gguf_vocabulary(const StoredModel& model, const PipelineTokenizer& tokenizer);

}  // namespace heed
