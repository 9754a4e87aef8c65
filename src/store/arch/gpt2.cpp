// GPT-2 (Radford et al. 2019): learned positions and layer norm. Its matrices are stored `[in, out]`.
#include <nlohmann/json.hpp>

#include "store/arch/architecture.hpp"

namespace heed {
namespace {

ModelConfig gpt2_config(const JsonObject& json) {
  for (const char* key : {"scale_attn_by_inverse_layer_idx", "add_cross_attention"}) require_setting(json, key, false);
  ModelConfig config;
  config.family = Family::decoder;
  config.vocabulary = json.get("vocab_size", 50257);
  config.layers = json.get("n_layer", 12);
  config.width = json.get("n_embd", 768);
  config.feed_forward = json.get("n_inner", 4 * std::clamp(config.width, 0, 1 << 20));
  config.heads = json.get("n_head", 12);
  config.positions = Positions::learned;
  config.max_positions = json.get("n_positions", 1024);
  config.norm_epsilon = json.get("layer_norm_epsilon", 1e-5F);
  config.activation = activation_named(json.get<std::string>("activation_function", "gelu_new"));
  config.scale_embeddings = false;
  config.scale_scores = json.get("scale_attn_weights", true);
  config.tie_output = json.get("tie_word_embeddings", true);
  return config;
}

WeightNames gpt2_names(const ModelConfig&) {
  return {{"embedding", {"wte"}},
          {"decoder.positions", {"wpe"}},
          {"decoder.#.self_attention_norm", {"h.#.ln_1"}},
          {"decoder.#.self_attention.qkv", {"h.#.attn.c_attn0", "h.#.attn.c_attn1", "h.#.attn.c_attn2"}},
          {"decoder.#.self_attention.out", {"h.#.attn.c_proj"}},
          {"decoder.#.feed_forward_norm", {"h.#.ln_2"}},
          {"decoder.#.feed_forward.up", {"h.#.mlp.c_fc"}},
          {"decoder.#.feed_forward.down", {"h.#.mlp.c_proj"}},
          {"decoder.norm", {"ln_f"}},
          {"output", {"lm_head"}}};
}

/// Turns the matrices, and parts `c_attn` into queries, keys and values.
void adapt_gpt2(RawTensors& tensors, const JsonObject&) {
  for (auto& [name, tensor] : std::exchange(tensors, {})) {
    if (!is_stored_transposed(name) || tensor.shape.empty() || tensor.shape.size() > 2 || tensor.type > DType::bf16) {
      tensors[name] = std::move(tensor);
      continue;
    }
    const int parts = name.find("c_attn") == std::string::npos || tensor.shape.back() % 3 != 0 ? 1 : 3;
    const std::int64_t columns = tensor.shape.back() / parts;
    for (int i = 0; i < parts; ++i) {
      const std::string part = std::string(name).insert(name.rfind('.'), parts > 1 ? std::to_string(i) : "");
      tensors[part] = as_raw(transposed(as_floats(tensor), i * columns, columns));
    }
  }
}

bool has_gpt2_layers(const ModelConfig& config) {
  return config.family == Family::decoder && config.positions == Positions::learned;
}

ExportedModel write_gpt2(const StoredModel& model) {
  const ModelConfig& config = model.config;
  WeightMap tensors;
  for (const auto& [name, tensor] : with_parts_joined(foreign_tensors(model, gpt2_names(config)), {"c_attn"})) {
    tensors[name.starts_with("lm_head") ? name : "transformer." + name] =
        is_stored_transposed(name) ? transposed(tensor, 0, tensor.shape.back()) : tensor;
  }
  return export_decoder(model, std::move(tensors),
                        {{"model_type", "gpt2"},
                         {"architectures", {"GPT2LMHeadModel"}},
                         {"n_layer", config.layers},
                         {"n_embd", config.width},
                         {"n_inner", config.feed_forward},
                         {"n_head", config.heads},
                         {"n_positions", config.max_positions},
                         {"n_ctx", config.max_positions},
                         {"layer_norm_epsilon", as_decimal(config.norm_epsilon)},
                         {"activation_function", activation_name(config.activation)},
                         {"scale_attn_weights", config.scale_scores}});
}

}  // namespace

bool is_stored_transposed(const std::string& name) { return name.find(".c_") != std::string::npos; }

Architecture gpt2() {
  return {.model_type = "gpt2",
          .classes = {"GPT2LMHeadModel", "GPT2Model"},
          .wrapper = "transformer.",
          .tokenizer_files = pipeline_files(),
          .unused_tensors = {".attn.bias", ".attn.masked_bias"},
          .read_config = gpt2_config,
          .weight_names = gpt2_names,
          .adapt = adapt_gpt2,
          .has_layers = has_gpt2_layers,
          .write = write_gpt2};
}

}  // namespace heed
