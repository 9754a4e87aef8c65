// The published architectures, as options and weight names of heed's one Transformer: in from Hugging Face, and out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <heed/error.hpp>

#include "model/stored_model.hpp"
#include "store/arch/generation.hpp"
#include "store/arch/weight_names.hpp"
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
  /// What a class with a head puts before the names of the other tensors.
  std::string wrapper = "model.";
  /// What `heed pull` fetches: of each list, the first file that the hub has. An empty name at its end allows none.
  std::vector<std::vector<std::string>> tokenizer_files;
  /// Parts of the names of tensors that checkpoints hold and no layer reads.
  std::vector<std::string> unused_tensors;
  /// The options in a config.json; a missing key has the default that `transformers` gives it. Which tables are shared
  /// is left at its default, since only the weights tell.
  ModelConfig (*read_config)(const JsonObject&);
  WeightNames (*weight_names)(const ModelConfig&);
  /// If set, brings a checkpoint's tensors into the names and layouts that `weight_names` describes.
  void (*adapt)(RawTensors&, const JsonObject& config) = nullptr;
  /// Whether a model has this architecture's kind of layers. Null if they do not tell, so that a model must remember
  /// it.
  bool (*has_layers)(const ModelConfig&) = nullptr;
  /// For a model that has. Throws Error, with each reason, if the format still cannot express it.
  ExportedModel (*write)(const StoredModel&) = nullptr;
  /// Whether each linear map of the blocks is one of heed's, or its part, so that an adapter can go out for peft.
  bool suits_peft = true;
};

// Each has a row in architecture.cpp, and a file of its name or that of the one above it.
Architecture gpt2();
Architecture llama();
Architecture mistral();
Architecture qwen2();
Architecture qwen3();
Architecture smollm3();
Architecture phi3();
Architecture olmo2();
Architecture gemma2();
Architecture gemma3();
Architecture gemma3_text();
Architecture gpt_neox();
Architecture bert();
Architecture distilbert();
Architecture roberta();
Architecture xlm_roberta();
Architecture mpnet();
Architecture modernbert();
Architecture marian();
Architecture pegasus();
Architecture bart();
Architecture mbart();
Architecture m2m_100();
Architecture t5();
Architecture mt5();

const std::vector<Architecture>& architectures();

/// The one that a config.json describes. Throws Error, naming the architecture, for any other.
const Architecture& architecture_of(const JsonObject& json);
/// The one that a model was published as, or else the first that has a model's kind of layers. Throws Error if none
/// has.
const Architecture& architecture_for(const StoredModel& model);

/// Everything but the tokenizers. `json` is the config.json of `folder`. For a peft adapter, the `weights_folder` may
/// be that of its base model.
StoredModel import_pretrained(const std::filesystem::path& folder, const Architecture& architecture,
                              const JsonObject& json, const std::filesystem::path& weights_folder,
                              const std::filesystem::path& adapter_folder = {});

/// Adds padding, and the rows that the target's tokenizer has no token for, to the suppressed tokens.
void suppress_unspeakable(StoredModel& model);

/// Writes weights, tokenizer and settings to a new or empty folder, and leaves none of them if it fails. Returns the
/// architecture that it took. Throws Error, with each reason, for a model that none can express.
const Architecture& export_pretrained(const StoredModel& model, const std::filesystem::path& folder);
/// The same for the adapter alone, in the format of peft. Its base model must be a published one.
void export_adapter(const StoredModel& model, const std::filesystem::path& folder);

// What the files of all architectures share.

/// By the names that `transformers` uses.
nn::Activation activation_named(const std::string& name);
std::string activation_name(nn::Activation activation);

/// A `tokenizer_files` for any tokenizer that PipelineTokenizer reads.
std::vector<std::vector<std::string>> pipeline_files();

/// Throws Error if a key has a value other than `only`.
template <class T>
void require_setting(const JsonObject& json, const std::string& key, const T& only) {
  if (json.get<T>(key, only) != only) throw Error("heed does not support this value of '" + key + "'");
}

/// `json`, and those members of `defaults` that it lacks.
JsonObject with_defaults(const JsonObject& json, nlohmann::json defaults);

/// Renames the tensors whose names end in `from`.
void replace_ending(RawTensors& tensors, std::string_view from, std::string_view to);
/// Does nothing unless the table is there and has more than `count`.
void drop_first_rows(RawTensors& tensors, const std::string& name, int count);

/// Throws Error for a translator whose tokenizers no format has, or if there are other `reasons`, each on a new line.
void check_expressible(const StoredModel& model, std::string reasons);

/// A decoder's files. `settings` is its config.json without what all decoders have.
ExportedModel export_decoder(const StoredModel& model, WeightMap tensors, nlohmann::json settings);
/// The same for an encoder-decoder with MarianMT's keys. `tensors` lacks the embeddings and the output layer.
ExportedModel export_like_marian(const StoredModel& model, WeightMap tensors, nlohmann::json settings);

/// The same for an encoder. `stem` is the start of its class's name, and `joined` is for `with_parts_joined`.
ExportedModel export_encoder(const StoredModel& model, const WeightNames& names, const std::string& stem,
                             nlohmann::json settings, const std::vector<std::string>& joined = {});

/// Whether a tensor of this name is one of GPT-2's, whose matrices are stored `[in, out]`.
bool is_stored_transposed(const std::string& name);

/// What all encoders have: the head that the class in `json` stands for, and BERT's kind of layers.
ModelConfig encoder_config(const JsonObject& json);
/// The module of a classifier's last layer.
std::string classifier_name(const ModelConfig& config);
/// The classes of `transformers` that start with `stem` and that `encoder_config` knows.
std::vector<std::string> encoder_classes(const std::string& stem);

}  // namespace heed
