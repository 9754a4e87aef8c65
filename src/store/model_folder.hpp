// Opening a model wherever it came from, and saving one as a heed folder.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "model/config.hpp"
#include "model/weights.hpp"
#include "store/formats/safetensors.hpp"
#include "support/token.hpp"

namespace heed {

class TokenizerBase;

/// How a model asks to be run, unless the user says otherwise.
struct GenerationDefaults {
  int beam = 5;
  float length_penalty = 1;     ///< a hypothesis's log probability is divided by its length to this power
  int max_length = 0;           ///< most tokens in an output, end token included; 0 if the model states no limit
  int max_source_length = 256;  ///< most tokens that the model should be given at once, end token included
  Tokens suppressed;            ///< never to be output; they keep their share of the probability
  std::string prefix;           ///< text to put before each source

  bool operator==(const GenerationDefaults&) const = default;
};

struct StoredModel {
  ModelConfig config;
  WeightMap weights;  ///< exactly `parameter_shapes(config)`
  /// The same object when both sides share one. A tokenizer may have fewer tokens than the model has rows, as T5's
  /// does; the spare rows are among `generation.suppressed`.
  std::shared_ptr<const TokenizerBase> source_tokenizer;
  std::shared_ptr<const TokenizerBase> target_tokenizer;
  GenerationDefaults generation;

  // Filled by `open_model` and ignored by `save_model`:
  std::filesystem::path folder;
  std::string format = "heed";  ///< `heed`, `marian` or `t5`
};

/// Opens a heed folder, a Hugging Face folder, or a hub name such as `google-t5/t5-small` that is in the cache. It
/// checks that all parts fit together, reads no weight yet and never uses the network. Throws Error.
StoredModel open_model(std::string_view folder_or_name);

/// Writes a heed folder, making it if need be and replacing the files of a model that is there; the caller decides
/// whether that is wanted. Each file is replaced whole and durably, and `config.json` comes last, so a first save
/// that is cut short leaves no model, and a later save of the same shape and tokenizers leaves the old or the new.
/// `metadata` goes into `model.safetensors`.
void save_model(const std::filesystem::path& folder, const StoredModel& model, const Metadata& metadata = {});

}  // namespace heed
