// GPT-NeoX (Black et al. 2022), as in Pythia: layer norm, a part of each head rotated, and attention beside the
// feed-forward layer.
#include <nlohmann/json.hpp>

#include "store/arch/like_llama.hpp"

namespace heed {
namespace {

ModelConfig neox_config(const JsonObject& given) {
  require_setting(given, "attention_bias", true);
  const JsonObject json = with_defaults(given, {{"hidden_act", "gelu"},
                                                {"rope_theta", given.get("rotary_emb_base", 10'000.0)},
                                                {"partial_rotary_factor", given.get("rotary_pct", 0.25)}});
  ModelConfig config = like_llama_config(json);
  config.norm_kind = nn::NormKind::layer;
  config.norm_epsilon = json.get("layer_norm_eps", 1e-5F);
  config.gated = config.attention_bias = false;
  config.linear_bias = true;
  config.parallel_residual = json.get("use_parallel_residual", true);
  return config;
}

WeightNames neox_names(const ModelConfig&) {
  return {{"embedding", {"embed_in"}},
          {"decoder.#.self_attention_norm", {"layers.#.input_layernorm"}},
          // Its rows lie head by head, as heed's do.
          {"decoder.#.self_attention.qkv", {"layers.#.attention.query_key_value"}},
          {"decoder.#.self_attention.out", {"layers.#.attention.dense"}},
          {"decoder.#.feed_forward_norm", {"layers.#.post_attention_layernorm"}},
          {"decoder.#.feed_forward.up", {"layers.#.mlp.dense_h_to_4h"}},
          {"decoder.#.feed_forward.down", {"layers.#.mlp.dense_4h_to_h"}},
          {"decoder.norm", {"final_layer_norm"}},
          {"output", {"embed_out"}}};
}

ExportedModel write_neox(const StoredModel& model) {
  const ModelConfig& config = model.config;
  return export_like_llama(model, gpt_neox(), foreign_tensors(model, neox_names(config)),
                           {{"layer_norm_eps", as_decimal(config.norm_epsilon)},
                            {"rotary_emb_base", as_decimal(config.rotary_base)},
                            {"rotary_pct", static_cast<double>(config.rotary_size()) / config.head_size()},
                            {"use_parallel_residual", config.parallel_residual}});
}

}  // namespace

Architecture gpt_neox() {
  Architecture architecture = like_llama("gpt_neox", "GPTNeoX", neox_config, write_neox);
  architecture.wrapper = "gpt_neox.";
  architecture.unused_tensors = {"rotary_emb.inv_freq", ".attention.bias", ".attention.masked_bias"};
  architecture.weight_names = neox_names;
  architecture.adapt = [](RawTensors& tensors, const JsonObject&) {
    replace_ending(tensors, "lm_head.weight", "embed_out.weight");
  };
  return architecture;
}

}  // namespace heed
