// Gemma 2 (Gemma Team 2024): Llama with norms on both sides of each layer, soft caps, and a window in every other
// layer. Gemma 3 has norms on queries and keys in place of the caps. Their files hold each norm's gain less 1.
#include <nlohmann/json.hpp>

#include "store/arch/like_llama.hpp"

namespace heed {
namespace {

ModelConfig gemma_config(const JsonObject& given) {
  const bool is_third = given.get<std::string>("model_type") != "gemma2";
  nlohmann::json defaults{{"vocab_size", 256000},      {"hidden_size", 2304},
                          {"intermediate_size", 9216}, {"num_hidden_layers", 26},
                          {"num_attention_heads", 8},  {"num_key_value_heads", 4},
                          {"head_dim", 256},           {"max_position_embeddings", 8192},
                          {"sliding_window", 4096},    {"tie_word_embeddings", true}};
  defaults.update(is_third ? nlohmann::json{{"vocab_size", 262208},
                                            {"max_position_embeddings", 131072},
                                            {"rope_theta", 1e6},
                                            {"rope_local_base_freq", 1e4}}
                           : nlohmann::json{{"attn_logit_softcapping", 50}, {"final_logit_softcapping", 30}});
  const JsonObject json = with_defaults(given.get("text_config", given), defaults);
  require_setting(json, "use_bidirectional_attention", false);
  ModelConfig config = like_llama_config(json);
  config.norm = NormPlacement::sandwich;
  config.activation = activation_named(json.get<std::string>("hidden_activation", "gelu_pytorch_tanh"));
  config.scale_embeddings = true;
  config.qk_norm = is_third;
  if (const int size = json.get("query_pre_attn_scalar", 256); size != config.head_size()) config.score_dim = size;
  config.score_cap = is_third ? 0 : json.get("attn_logit_softcapping", 0.0F);
  config.logit_cap = json.get("final_logit_softcapping", 0.0F);
  if (is_third) read_both_rotaries(json, config, "rope_theta", "rope_local_base_freq");
  const int period = is_third ? std::max(1, json.get("sliding_window_pattern", 6)) : 2;
  read_windows(json, config, json.get("sliding_window", 0), [&](int layer) { return (layer + 1) % period != 0; });
  return config;
}

/// A checkpoint that also reads images has the text's part under one of two names.
void adapt_gemma(RawTensors& tensors, const JsonObject&) {
  for (auto& [name, tensor] : std::exchange(tensors, {})) {
    std::string own = name;
    for (const std::string_view start : {"language_model.", "model."})
      own.erase(0, own.starts_with(start) ? start.size() : 0);
    tensors[own] =
        own.ends_with("norm.weight") && tensor.type <= DType::bf16 ? as_raw(shifted_by(as_floats(tensor), 1)) : tensor;
  }
}

ExportedModel write_gemma(const StoredModel& model) {
  const ModelConfig& config = model.config;
  WeightMap tensors = foreign_tensors(model, like_llama_names(config));
  for (auto& [name, tensor] : tensors) {
    if (name.ends_with("norm.weight")) tensor = shifted_by(tensor, -1);
  }
  const auto cap = [](float value) { return value > 0 ? nlohmann::json(as_decimal(value)) : nullptr; };
  nlohmann::json settings{
      {"hidden_activation",
       config.activation == nn::Activation::gelu_tanh ? "gelu_pytorch_tanh" : activation_name(config.activation)},
      {"query_pre_attn_scalar", config.score_dim > 0 ? config.score_dim : config.head_size()},
      {"attn_logit_softcapping", cap(config.score_cap)},
      {"final_logit_softcapping", cap(config.logit_cap)},
      {"sliding_window", config.window > 0 ? config.window : config.max_positions},
      {"layer_types", layer_types(config)}};
  if (config.qk_norm) settings.update(both_rotary_settings(config, "rope_theta", "rope_local_base_freq"));
  return export_like_llama(model, config.qk_norm ? gemma3_text() : gemma2(), tensors, settings);
}

Architecture like_gemma(const std::string& type, const std::string& stem) {
  Architecture architecture = like_llama(type, stem, gemma_config, write_gemma);
  architecture.adapt = adapt_gemma;
  return architecture;
}

}  // namespace

Architecture gemma2() { return like_gemma("gemma2", "Gemma2"); }
Architecture gemma3_text() { return like_gemma("gemma3_text", "Gemma3"); }

Architecture gemma3() {
  Architecture architecture = like_gemma("gemma3", "Gemma3");
  architecture.classes = {"Gemma3ForConditionalGeneration"};
  architecture.unused_tensors = {"vision_tower.", "multi_modal_projector."};
  architecture.suits_peft = false;
  return architecture;
}

}  // namespace heed
