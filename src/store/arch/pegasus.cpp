// Pegasus (Zhang et al. 2020): MarianMT with the norms before the layers. It also carries heed's original blocks.
#include <nlohmann/json.hpp>

#include "store/arch/architecture.hpp"

namespace heed {
namespace {

ModelConfig pegasus_config(const JsonObject& json) {
  ModelConfig config = marian().read_config(json);
  config.source_vocabulary = config.vocabulary = json.get("vocab_size", 50265);
  config.norm = NormPlacement::pre;
  config.start_token = json.get("decoder_start_token_id", 0);
  return config;
}

WeightNames pegasus_names(const ModelConfig& config) {
  WeightNames names = marian().weight_names(config);
  for (const std::string stack : {"encoder", "decoder"}) names[stack + ".norm"] = {stack + ".layer_norm"};
  return names;
}

bool has_pegasus_layers(const ModelConfig& config) {
  ModelConfig rest = config;
  rest.norm = NormPlacement::post;
  return config.norm == NormPlacement::pre && marian().has_layers(rest);
}

ExportedModel write_pegasus(const StoredModel& model) {
  return export_like_marian(model, foreign_tensors(model, pegasus_names(model.config), "model."),
                            {{"model_type", "pegasus"}, {"architectures", {"PegasusForConditionalGeneration"}}});
}

}  // namespace

Architecture pegasus() {
  return {.model_type = "pegasus",
          .classes = {"PegasusForConditionalGeneration", "PegasusModel"},
          // What heed exports has MarianMT's tokenizer.
          .tokenizer_files = {{"tokenizer.json", "source.spm"}, {"target.spm", ""}, {"vocab.json", ""}},
          .unused_tensors = {"embed_positions.weight"},
          .read_config = pegasus_config,
          .weight_names = pegasus_names,
          .has_layers = has_pegasus_layers,
          .write = write_pegasus};
}

}  // namespace heed
