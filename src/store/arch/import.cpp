// Reading a Hugging Face folder, whatever its architecture.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include <heed/error.hpp>

#include "model/summary.hpp"
#include "store/arch/adapters.hpp"
#include "store/arch/generation.hpp"
#include "store/arch/sentence_transformers.hpp"
#include "store/formats/checks.hpp"
#include "store/formats/weight_files.hpp"
#include "support/errors.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

namespace fs = std::filesystem;

/// A checkpoint's tensors, which must all find a use.
class CheckpointTensors {
 public:
  CheckpointTensors(const RawTensors& tensors, const Architecture& architecture, const JsonObject& json,
                    const fs::path& adapter_folder) {
    const std::string& wrapper = architecture.wrapper;
    for (const auto& [name, tensor] : tensors) {
      tensors_.emplace(name.starts_with(wrapper) ? name.substr(wrapper.size()) : name, tensor);
    }
    if (!adapter_folder.empty()) apply_peft_adapter(adapter_folder, wrapper, tensors_);
    if (architecture.adapt) architecture.adapt(tensors_, json);
  }

  bool has(const std::string& name) const { return tensors_.contains(name); }

  /// The first of `names` that is there. The others count as used: they are the same table saved again.
  const RawTensor& take(const std::vector<std::string>& names, const Dimensions& shape) {
    used_.insert(names.begin(), names.end());
    const auto name = std::find_if(names.begin(), names.end(), [&](const std::string& each) { return has(each); });
    if (name == names.end()) check_tensor(names.front(), nullptr, shape);
    const RawTensor& tensor = tensors_.at(*name);
    check_tensor(*name, &tensor.shape, shape);
    // The enumerators after bf16 are integers, which here would be quantised values that need their scales.
    if (tensor.type > DType::bf16) {
      throw Error(fmt::format("tensor '{}' holds {}, and heed reads only floating-point weights", *name,
                              dtype_name(tensor.type)));
    }
    return tensor;
  }

  void check_all_used(const Architecture& architecture) const {
    for (const auto& [name, tensor] : tensors_) {
      const bool idle = std::ranges::any_of(architecture.unused_tensors, [&whole = name](const auto& part) {
        return whole.find(part) != std::string::npos;
      });
      if (!idle && !used_.contains(name)) refuse_spare_tensor(name);
    }
  }

 private:
  RawTensors tensors_;
  std::set<std::string> used_;
};

bool same_values(const RawTensor& a, const RawTensor& b) {
  if (a.type != b.type || a.shape != b.shape) return false;
  const auto left = a.read();
  const auto right = b.read();
  return left == right || std::memcmp(left.get(), right.get(), a.byte_count()) == 0;
}

bool row_is_zero(const RawTensor& table, Token row) {
  const auto bytes = table.read();
  const std::size_t size = table.byte_count() / table.shape.front();
  return std::string_view(&bytes.get()[row * size], size).find_first_not_of('\0') == std::string_view::npos;
}

/// Tied tables are saved under any one of their names, or under several, so the tensors decide what is shared.
void take_tables(CheckpointTensors& tensors, StoredModel& model) {
  ModelConfig& config = model.config;
  const std::string encoder = "encoder.embed_tokens.weight";
  const std::string decoder = "decoder.embed_tokens.weight";
  const std::string head = "lm_head.weight";
  const auto table = [&](const std::string& own, int rows) -> const RawTensor& {
    if (config.share_embeddings)
      return tensors.take({own, "shared.weight", decoder, encoder, head}, {rows, config.width});
    return tensors.take({own, own == decoder ? head : own}, {rows, config.width});
  };
  const RawTensor& source = table(encoder, config.source_vocabulary);
  const RawTensor& target = table(decoder, config.vocabulary);
  const RawTensor& output = tensors.has(head) ? tensors.take({head}, target.shape) : target;

  config.share_embeddings = same_values(source, target);
  config.tie_output = same_values(output, target);
  model.weights["embedding.weight"] = as_floats(target);
  if (!config.share_embeddings) model.weights["source_embedding.weight"] = as_floats(source);
  if (!config.tie_output) model.weights["output.weight"] = as_floats(output);
  // Marian starts from zeros, which the conversion to Hugging Face stores as the padding token's row. Saying so keeps
  // the start at zero through fine-tuning, and with that the model convertible.
  if (config.positions == Positions::sinusoidal && row_is_zero(target, *config.start_token)) config.start_token.reset();

  config.output_bias = tensors.has("final_logits_bias");
  if (!config.output_bias) return;
  const StoredTensor bias = as_floats(tensors.take({"final_logits_bias"}, {1, config.vocabulary}));
  model.weights["output.bias"] = {{config.vocabulary}, bias.read};
}

/// For one stack, whose output layer may be saved though it is tied.
void find_tie(CheckpointTensors& tensors, const WeightNames& names, ModelConfig& config) {
  const auto table = foreign_names(names, "embedding.weight"), output = foreign_names(names, "output.weight");
  if (output.empty() || !tensors.has(output.front())) return;
  const Dimensions shape{config.vocabulary, config.width};
  config.tie_output = same_values(tensors.take(table, shape), tensors.take(output, shape));
}

std::vector<std::string> read_labels(const JsonObject& json, int classes) {
  const JsonObject names = json.get("id2label", JsonObject());
  std::vector<std::string> labels;
  labels.reserve(classes);
  for (int i = 0; i < classes; ++i) labels.push_back(names.get(std::to_string(i), fmt::format("LABEL_{}", i)));
  return labels;
}

void take_layers(CheckpointTensors& tensors, const Architecture& architecture, StoredModel& model) {
  const WeightNames table = architecture.weight_names(model.config);
  for (const auto& [name, shape, multiplies, is_linear] : summarize(model.config).parameters) {
    const std::vector<std::string> names = foreign_names(table, name);
    if (names.empty()) continue;
    std::vector<StoredTensor> parts;
    parts.reserve(names.size());
    for (const std::string& part : names)
      parts.push_back(as_floats(tensors.take({part}, part_shape(shape, parts.size(), names.size(), model.config))));
    model.weights[name] = fuse(std::move(parts), model.config.key_heads());
  }
}

}  // namespace

StoredModel import_pretrained(const fs::path& folder, const Architecture& architecture, const JsonObject& json,
                              const fs::path& weights_folder, const fs::path& adapter_folder) {
  StoredModel model;
  model.folder = folder;
  model.format = architecture.model_type;
  model.config = with_context(folder / "config.json", [&] {
    ModelConfig config = architecture.read_config(json);
    validate(config);
    model.labels = read_labels(json, config.classes);
    return config;
  });
  const Family family = model.config.family;
  if (architecture.write && !architecture.has_layers) model.published_as = architecture.model_type;
  if (model.config.class_scores == ClassScores::span) {
    model.labels = {"start", "end"};
    model.text_columns = {"question", "context"};
  }
  if (family == Family::encoder) {
    model.embedding = read_embedding_settings(folder);
    // Some embedding models name the class that they were pretrained as, and lack its head.
    if (model.embedding && model.config.head == EncoderHead::masked_tokens) model.config.head = EncoderHead::none;
  } else {
    read_generation(json, model);
  }

  const fs::path checkpoint = find_checkpoint(weights_folder);
  if (checkpoint.empty()) {
    throw Error(fmt::format("{}: the weights are missing; there is neither model.safetensors nor pytorch_model.bin",
                            weights_folder.string()));
  }
  const RawTensors all = read_checkpoint(checkpoint);
  with_context(checkpoint, [&] {
    CheckpointTensors tensors(all, architecture, json, adapter_folder);
    family == Family::encoder_decoder ? take_tables(tensors, model)
                                      : find_tie(tensors, architecture.weight_names(model.config), model.config);
    take_layers(tensors, architecture, model);
    tensors.check_all_used(architecture);
  });
  return model;
}

void suppress_unspeakable(StoredModel& model) {
  Tokens& suppressed = model.generation.suppressed;
  const SpecialTokens special = model.target_tokenizer->special();
  if (special.padding) suppressed.push_back(*special.padding);
  for (Token row = model.target_tokenizer->size(); row < model.config.vocabulary; ++row) {
    suppressed.push_back(row);
  }
  std::erase(suppressed, special.end);
  Tokens& ends = model.generation.end_tokens;
  for (const Token end : ends) std::erase(suppressed, end);
  if (ends == Tokens{special.end}) ends.clear();
  std::sort(suppressed.begin(), suppressed.end());
  suppressed.erase(std::unique(suppressed.begin(), suppressed.end()), suppressed.end());
}

}  // namespace heed
