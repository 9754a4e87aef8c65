// The published architectures, as options and weight names of heed's one Transformer: in from Hugging Face, and out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "arch/generation.hpp"
#include "arch/weight_names.hpp"
#include "model/stored_model.hpp"
#include "support/json.hpp"

namespace heed {

/// A Hugging Face folder in memory.
struct ExportedModel {
  WeightMap tensors;
  std::map<std::string, std::string> files;  ///< the rest, by name
};

struct Architecture {
  std::string model_type;
  /// The classes of `transformers` whose folders it reads; the usual one first.
  std::vector<std::string> classes;
  /// What `heed pull` fetches: of each list, the first file that the hub has. An empty name at its end allows none.
  std::vector<std::vector<std::string>> tokenizer_files;
  /// The ends of the names of tensors that checkpoints hold and no layer reads.
  std::vector<std::string> unused_tensors;
  /// The options in a config.json; a missing key has the default that `transformers` gives it. Which tables are shared
  /// is left at its default, since only the weights tell.
  ModelConfig (*read_config)(const JsonObject&);
  WeightNames (*weight_names)(const ModelConfig&);
  /// Whether a model has this architecture's kind of layers.
  bool (*has_layers)(const ModelConfig&);
  /// For a model that has. Throws Error, with each reason, if the format still cannot express it.
  ExportedModel (*write)(const StoredModel&);
};

// Each has a file of its name, and a row in architecture.cpp.
Architecture marian();
Architecture t5();

/// The one that a config.json describes. Throws Error, naming the architecture, for any other.
const Architecture& architecture_of(const JsonObject& json);

/// Everything but the tokenizers. `json` is the folder's config.json.
StoredModel import_pretrained(const std::filesystem::path& folder, const Architecture& architecture,
                              const JsonObject& json);

/// Adds padding, and the rows that the target's tokenizer has no token for, to the suppressed tokens.
void suppress_unspeakable(StoredModel& model);

/// Writes weights, tokenizer and settings to a new or empty folder, and leaves none of them if it fails. Returns the
/// architecture that it took. Throws Error, with each reason, for a model that none can express.
const Architecture& export_pretrained(const StoredModel& model, const std::filesystem::path& folder);

// What the files of all architectures share.

/// By the names that `transformers` uses.
nn::Activation activation_named(const std::string& name);
std::string activation_name(nn::Activation activation);

}  // namespace heed
