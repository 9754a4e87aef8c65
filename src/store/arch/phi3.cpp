// Phi-3 (Abdin et al. 2024): Llama with one module for queries, keys and values, and one for the two ways up.
#include <nlohmann/json.hpp>

#include "store/arch/like_llama.hpp"

namespace heed {
namespace {

ModelConfig phi3_config(const JsonObject& json) {
  ModelConfig config = like_llama_config(with_defaults(
      json, {{"rms_norm_eps", 1e-5}, {"max_position_embeddings", 4096}, {"original_max_position_embeddings", 4096}}));
  config.attention_bias = false;
  if (const int window = json.get("sliding_window", 0); window < config.max_positions) config.window = window;
  return config;
}

WeightNames phi3_names(const ModelConfig& config) {
  WeightNames names = like_llama_names(config);
  const std::string qkv = "layers.#.self_attn.qkv_proj";
  names["decoder.#.self_attention.qkv"] = {qkv + '0', qkv + '1', qkv + '2'};
  names["decoder.#.feed_forward.up"] = {"layers.#.mlp.gate_up_proj0"};
  names["decoder.#.feed_forward.gate"] = {"layers.#.mlp.gate_up_proj1"};
  return names;
}

void adapt_phi3(RawTensors& tensors, const JsonObject& json) {
  const ModelConfig config = phi3_config(json);
  split_parts(tensors, "qkv_proj", {config.heads, config.key_heads(), config.key_heads()});
  split_parts(tensors, "gate_up_proj", {1, 1});
}

ExportedModel write_phi3(const StoredModel& model) {
  const ModelConfig& config = model.config;
  return export_like_llama(model, phi3(),
                           with_parts_joined(foreign_tensors(model, phi3_names(config)), {"qkv_proj", "gate_up_proj"}),
                           {{"sliding_window", config.window > 0 ? nlohmann::json(config.window) : nullptr},
                            {"original_max_position_embeddings", config.max_positions}});
}

}  // namespace

Architecture phi3() {
  Architecture architecture = like_llama("phi3", "Phi3", phi3_config, write_phi3);
  architecture.weight_names = phi3_names;
  architecture.adapt = adapt_phi3;
  architecture.suits_peft = false;
  return architecture;
}

}  // namespace heed
