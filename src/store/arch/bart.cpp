// BART (Lewis et al. 2020): MarianMT with learned positions and a norm on the embeddings. mBART has its norms
// before the layers.
#include <nlohmann/json.hpp>
#include <numeric>

#include "store/arch/architecture.hpp"

namespace heed {
namespace {

/// A table of positions starts with so many rows that nothing reads.
constexpr int unread_positions = 2;

ModelConfig bart_config(const JsonObject& json) {
  ModelConfig config = marian().read_config(json);
  config.source_vocabulary = config.vocabulary = json.get("vocab_size", 50265);
  config.positions = Positions::learned;
  config.max_positions = json.get("max_position_embeddings", 1024);
  config.embedding_norm = true;
  if (json.get<std::string>("model_type") == "mbart") config.norm = NormPlacement::pre;
  config.start_token = json.get("decoder_start_token_id", 2);
  return config;
}

WeightNames bart_names(const ModelConfig& config) {
  WeightNames names = pegasus().weight_names(config);
  for (const std::string stack : {"encoder", "decoder"}) {
    names[stack + ".positions"] = {stack + ".embed_positions"};
    names[stack + ".embedding_norm"] = {stack + ".layernorm_embedding"};
  }
  return names;
}

void adapt_bart(RawTensors& tensors, const JsonObject&) {
  for (const std::string stack : {"encoder", "decoder"})
    drop_first_rows(tensors, stack + ".embed_positions.weight", unread_positions);
}

bool has_bart_layers(const ModelConfig& config) {
  ModelConfig rest = config;
  rest.positions = Positions::sinusoidal;
  rest.embedding_norm = false;
  return config.positions == Positions::learned && config.embedding_norm && marian().has_layers(rest);
}

ExportedModel write_bart(const StoredModel& model) {
  WeightMap tensors = foreign_tensors(model, bart_names(model.config), "model.");
  Tokens rows(unread_positions + model.config.max_positions);
  std::iota(rows.begin(), rows.end(), -unread_positions);
  for (auto& [name, tensor] : tensors) {
    if (name.ends_with("embed_positions.weight")) tensor = pick_rows(tensor, rows, 0);
  }
  const Architecture& own = architecture_for(model);
  return export_like_marian(model, std::move(tensors),
                            {{"model_type", own.model_type}, {"architectures", {own.classes.front()}}});
}

}  // namespace

Architecture bart() {
  return {.model_type = "bart",
          .classes = {"BartForConditionalGeneration", "BartModel"},
          .tokenizer_files = {{"tokenizer.json", "vocab.json"}, {"merges.txt", ""}},
          .unused_tensors = {"coder.version"},
          .read_config = bart_config,
          .weight_names = bart_names,
          .adapt = adapt_bart,
          .has_layers = has_bart_layers,
          .write = write_bart};
}

Architecture mbart() {
  Architecture architecture = bart();
  architecture.model_type = "mbart";
  architecture.classes = {"MBartForConditionalGeneration", "MBartModel"};
  architecture.tokenizer_files = {{"tokenizer.json"}};
  architecture.has_layers = nullptr;
  return architecture;
}

}  // namespace heed
