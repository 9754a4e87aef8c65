// ModernBERT (Warner et al. 2024): a pre-norm encoder with rotary positions and a gate, and a window in two layers of
// three.
#include <nlohmann/json.hpp>

#include "store/arch/like_llama.hpp"

namespace heed {
namespace {

ModelConfig modernbert_config(const JsonObject& given) {
  const JsonObject json = with_defaults(given, {{"vocab_size", 50368},
                                                {"max_position_embeddings", 8192},
                                                {"global_rope_theta", 160'000},
                                                {"local_rope_theta", 10'000}});
  require_setting(json, "classifier_bias", false);
  const auto activation = json.get<std::string>("hidden_activation", "gelu");
  if (json.has("rope_scaling") || json.get<std::string>("classifier_activation", "gelu") != activation)
    throw Error("heed does not support 'rope_scaling' here, or a 'classifier_activation' unlike that of the layers");
  ModelConfig config = encoder_config(json);
  config.layers = json.get("num_hidden_layers", 22);
  config.width = json.get("hidden_size", 768);
  config.feed_forward = json.get("intermediate_size", 1152);
  config.heads = json.get("num_attention_heads", 12);
  config.norm = NormPlacement::pre;
  config.norm_kind = json.get("norm_bias", false) ? nn::NormKind::layer : nn::NormKind::layer_without_bias;
  config.norm_epsilon = json.get("norm_eps", 1e-5F);
  config.first_norm = false;
  config.activation = activation_named(activation);
  config.gated = config.head_norm = true;
  config.linear_bias = json.get("mlp_bias", false);
  config.attention_bias = json.get("attention_bias", false);
  config.output_bias = json.get("decoder_bias", true);
  config.head_pools = json.get<std::string>("classifier_pooling", "cls") == "mean";
  read_both_rotaries(json, config, "global_rope_theta", "local_rope_theta");
  const int period = std::max(1, json.get("global_attn_every_n_layers", 3));
  read_windows(json, config, json.get("local_attention", 128) / 2 + 1, [&](int layer) { return layer % period != 0; });
  return config;
}

WeightNames modernbert_names(const ModelConfig&) {
  const std::string qkv = "layers.#.attn.Wqkv";
  return {{"embedding", {"embeddings.tok_embeddings"}},
          {"encoder.embedding_norm", {"embeddings.norm"}},
          {"encoder.#.self_attention_norm", {"layers.#.attn_norm"}},
          {"encoder.#.self_attention.qkv", {qkv + '0', qkv + '1', qkv + '2'}},
          {"encoder.#.self_attention.out", {"layers.#.attn.Wo"}},
          {"encoder.#.feed_forward_norm", {"layers.#.mlp_norm"}},
          {"encoder.#.feed_forward.up", {"layers.#.mlp.Wi0"}},
          {"encoder.#.feed_forward.gate", {"layers.#.mlp.Wi1"}},
          {"encoder.#.feed_forward.down", {"layers.#.mlp.Wo"}},
          {"encoder.norm", {"final_norm"}},
          {"head.dense", {"head.dense"}},
          {"head.norm", {"head.norm"}},
          {"output", {"decoder"}},
          {"classifier", {"classifier"}}};
}

void adapt_modernbert(RawTensors& tensors, const JsonObject&) {
  split_parts(tensors, "Wqkv", {1, 1, 1});
  split_parts(tensors, "Wi", {1, 1});
}

ExportedModel write_modernbert(const StoredModel& model) {
  const ModelConfig& config = model.config;
  nlohmann::json settings{{"num_hidden_layers", config.layers},
                          {"hidden_size", config.width},
                          {"intermediate_size", config.feed_forward},
                          {"num_attention_heads", config.heads},
                          {"norm_bias", config.norm_kind == nn::NormKind::layer},
                          {"norm_eps", as_decimal(config.norm_epsilon)},
                          {"hidden_activation", activation_name(config.activation)},
                          {"classifier_activation", activation_name(config.activation)},
                          {"mlp_bias", config.linear_bias},
                          {"attention_bias", config.linear_bias || config.attention_bias},
                          {"decoder_bias", config.output_bias},
                          {"classifier_pooling", config.head_pools ? "mean" : "cls"},
                          {"global_rope_theta", as_decimal(config.rotary_base)},
                          {"local_rope_theta", as_decimal(config.local_rotary_base)},
                          {"local_attention", 2 * std::max(config.window - 1, 1)},
                          {"layer_types", layer_types(config)}};
  return export_encoder(model, modernbert_names(config), "ModernBert", settings, {"Wqkv", "Wi"});
}

}  // namespace

Architecture modernbert() {
  return {.model_type = "modernbert",
          .classes = encoder_classes("ModernBert"),
          .tokenizer_files = pipeline_files(),
          .unused_tensors = {"head.", "decoder."},
          .read_config = modernbert_config,
          .weight_names = modernbert_names,
          .adapt = adapt_modernbert,
          .write = write_modernbert,
          .suits_peft = false};
}

}  // namespace heed
