// Llama (Touvron et al. 2023): rotary positions, RMS norm, a gate and grouped keys. Mistral adds a window, Qwen2 a bias
// on queries, keys and values, and Qwen3 norms on queries and keys.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <heed/models/rotary_frequencies.hpp>

#include "store/arch/architecture.hpp"

namespace heed {
namespace {

using ScalingKind = models::RotaryScaling::Kind;

float yarn_amplitude(float factor) { return 1 + 0.1F * std::log(std::max(factor, 1.0F)); }

models::RotaryScaling read_scaling(const JsonObject& json, const JsonObject& rope, int max_positions) {
  const auto type = rope.get("rope_type", rope.get<std::string>("type", "default"));
  // Dynamic scaling sets in beyond the model's positions, where heed does not go.
  if (type == "default" || type == "dynamic") return {};
  models::RotaryScaling scaling{.kind = ScalingKind::linear, .factor = rope.get<float>("factor")};
  if (type == "linear") return scaling;
  scaling.original_positions =
      json.get("original_max_position_embeddings", rope.get("original_max_position_embeddings", max_positions));
  if (type == "llama3") {
    scaling.kind = ScalingKind::llama3;
    scaling.low = rope.get<float>("low_freq_factor");
    scaling.high = rope.get<float>("high_freq_factor");
    return scaling;
  }
  if (type != "yarn") throw Error("heed does not support the rope type '" + type + "'");
  require_setting(rope, "truncate", true);
  require_setting(rope, "mscale_all_dim", 0.0F);
  scaling.kind = ScalingKind::yarn;
  scaling.low = rope.get("beta_slow", 1.0F);
  scaling.high = rope.get("beta_fast", 32.0F);
  scaling.amplitude = rope.get("attention_factor", yarn_amplitude(scaling.factor));
  return scaling;
}

nlohmann::json write_scaling(const models::RotaryScaling& scaling) {
  if (scaling.kind == ScalingKind::none) return nullptr;
  nlohmann::json json{{"rope_type", "linear"}, {"factor", as_decimal(scaling.factor)}};
  if (scaling.kind == ScalingKind::linear) return json;
  const bool yarn = scaling.kind == ScalingKind::yarn;
  json.update({{"rope_type", yarn ? "yarn" : "llama3"},
               {"original_max_position_embeddings", scaling.original_positions},
               {yarn ? "beta_slow" : "low_freq_factor", as_decimal(scaling.low)},
               {yarn ? "beta_fast" : "high_freq_factor", as_decimal(scaling.high)}});
  if (yarn) json["attention_factor"] = as_decimal(scaling.amplitude);
  return json;
}

/// heed has one window for all layers.
int window_of(const JsonObject& json, const std::string& type, int layers) {
  if (type == "llama") return 0;
  const bool is_stated = std::ranges::count(json.keys(), "sliding_window") > 0;
  const int size = json.get("sliding_window", is_stated ? 0 : 4096);
  const int window = type == "mistral" || json.get("use_sliding_window", false) ? size : 0;
  if (json.has("layer_types")) {
    const auto types = json.get<std::vector<std::string>>("layer_types");
    if (std::ranges::count(types, "full_attention") == layers) return 0;
    if (std::ranges::count(types, "sliding_attention") == layers && window > 0) return window;
    throw Error(
        "heed does not support these 'layer_types'; it needs full attention in every layer, or one window in all");
  }
  if (type == "mistral") return window;
  // Qwen's window is for the layers from `max_window_layers` on.
  const int first = json.get("max_window_layers", 28);
  if (window == 0 || first >= layers) return 0;
  if (first > 0) throw Error("heed does not support this value of 'max_window_layers'");
  return window;
}

ModelConfig llama_config(const JsonObject& json) {
  const auto type = json.get<std::string>("model_type");
  const bool qwen = type.starts_with("qwen");
  ModelConfig config;
  config.family = Family::decoder;
  config.vocabulary = json.get<int>("vocab_size");
  config.layers = json.get<int>("num_hidden_layers");
  config.width = json.get<int>("hidden_size");
  config.feed_forward = json.get<int>("intermediate_size");
  config.heads = json.get<int>("num_attention_heads");
  config.kv_heads = json.get("num_key_value_heads", 0);
  config.head_dim = json.get("head_dim", type == "qwen3" ? 128 : 0);
  config.positions = Positions::rotary;
  config.max_positions = json.get("max_position_embeddings", qwen ? 32768 : type == "mistral" ? 131072 : 2048);
  const JsonObject rope = json.get("rope_scaling", json.get("rope_parameters", JsonObject()));
  for (const JsonObject& each : {json, rope}) require_setting(each, "partial_rotary_factor", 1.0F);
  config.rotary_base = rope.get("rope_theta", json.get("rope_theta", 10'000.0F));
  config.rotary_scaling = read_scaling(json, rope, config.max_positions);
  config.norm_kind = nn::NormKind::rms;
  config.norm_epsilon = json.get("rms_norm_eps", 1e-6F);
  config.activation = activation_named(json.get<std::string>("hidden_act", "silu"));
  config.gated = true;
  config.linear_bias = json.get("mlp_bias", false);
  if (config.linear_bias && !json.get("attention_bias", true))
    throw Error("heed does not support 'mlp_bias' without 'attention_bias'");
  config.attention_bias =
      (type == "llama" || type == "qwen3") && !config.linear_bias && json.get("attention_bias", false);
  config.qkv_bias = type == "qwen2";
  config.qk_norm = type == "qwen3";
  config.scale_embeddings = false;
  config.tie_output = json.get("tie_word_embeddings", false);
  config.window = window_of(json, type, config.layers);
  return config;
}

WeightNames llama_names(const ModelConfig&) {
  const std::string attention = "layers.#.self_attn.";
  return {{"embedding", {"embed_tokens"}},
          {"decoder.#.self_attention_norm", {"layers.#.input_layernorm"}},
          {"decoder.#.self_attention.qkv", {attention + "q_proj", attention + "k_proj", attention + "v_proj"}},
          {"decoder.#.self_attention.q_norm", {attention + "q_norm"}},
          {"decoder.#.self_attention.k_norm", {attention + "k_norm"}},
          {"decoder.#.self_attention.out", {attention + "o_proj"}},
          {"decoder.#.feed_forward_norm", {"layers.#.post_attention_layernorm"}},
          // Llama's gate is the projection that has the activation, and heed's is the other.
          {"decoder.#.feed_forward.up", {"layers.#.mlp.gate_proj"}},
          {"decoder.#.feed_forward.gate", {"layers.#.mlp.up_proj"}},
          {"decoder.#.feed_forward.down", {"layers.#.mlp.down_proj"}},
          {"decoder.norm", {"norm"}},
          {"output", {"lm_head"}}};
}

bool has_llama_layers(const ModelConfig& config) {
  return config.family == Family::decoder && config.positions == Positions::rotary;
}

ExportedModel write_llama(const StoredModel& model) {
  const ModelConfig& config = model.config;
  const Architecture kind = config.qk_norm      ? qwen3()
                            : config.qkv_bias   ? qwen2()
                            : config.window > 0 ? mistral()
                                                : llama();
  WeightMap tensors = foreign_tensors(model, llama_names(config), "model.");
  if (auto output = tensors.extract("model.lm_head.weight")) tensors["lm_head.weight"] = output.mapped();
  nlohmann::json settings{
      {"model_type", kind.model_type},
      {"architectures", {kind.classes.front()}},
      {"num_hidden_layers", config.layers},
      {"hidden_size", config.width},
      {"intermediate_size", config.feed_forward},
      {"num_attention_heads", config.heads},
      {"num_key_value_heads", config.key_heads()},
      {"head_dim", config.head_size()},
      {"max_position_embeddings", config.max_positions},
      {"rope_theta", as_decimal(config.rotary_base)},
      {"rope_scaling", write_scaling(config.rotary_scaling)},
      {"rms_norm_eps", as_decimal(config.norm_epsilon)},
      {"hidden_act", config.activation == nn::Activation::swish ? "silu" : activation_name(config.activation)},
      {"attention_bias", config.linear_bias || config.attention_bias},
      {"mlp_bias", config.linear_bias}};
  if (config.window > 0)
    settings.update({{"sliding_window", config.window}, {"use_sliding_window", true}, {"max_window_layers", 0}});
  return export_decoder(model, std::move(tensors), settings);
}

/// llama.cpp's Llama pairs neighbours for the rotation, where heed pairs a head's halves.
StoredTensor with_pairs_adjacent(const StoredTensor& projection, int head_size) {
  Tokens rows(projection.shape.front());
  for (int row = 0; row < std::ssize(rows); ++row)
    rows[row] = row / head_size * head_size + row % head_size / 2 + row % 2 * (head_size / 2);
  return pick_rows(projection, rows, 0);
}

void add_gguf_scaling(GgufModel& out, const ModelConfig& config) {
  const models::RotaryScaling& scaling = config.rotary_scaling;
  if (scaling.kind == ScalingKind::none) return;
  if (scaling.kind == ScalingKind::llama3) {
    if (out.architecture != "llama") throw Error("llama.cpp has the rope type llama3 for Llama alone");
    std::vector<float> divisors;
    for (const double frequency : models::rotary_frequencies(config)) {
      const double plain =
          std::pow(config.rotary_base, -2.0 * static_cast<double>(divisors.size()) / config.head_size());
      divisors.push_back(static_cast<float>(plain / frequency));
    }
    out.tensors["rope_freqs.weight"] = owned_tensor({std::ssize(divisors)}, divisors);
    return;
  }
  const bool yarn = scaling.kind == ScalingKind::yarn;
  out.settings.insert(
      {{"rope.scaling.type", std::string(yarn ? "yarn" : "linear")}, {"rope.scaling.factor", scaling.factor}});
  if (!yarn) return;
  if (scaling.low != 1 || scaling.high != 32 || std::abs(scaling.amplitude - yarn_amplitude(scaling.factor)) > 1e-6F)
    throw Error("its YaRN has settings other than the usual ones, which llama.cpp would not apply");
  out.settings["rope.scaling.original_context_length"] = scaling.original_positions;
}

GgufModel llama_gguf(const StoredModel& model) {
  const ModelConfig& config = model.config;
  if (config.activation != nn::Activation::swish || (config.qk_norm && (config.linear_bias || config.attention_bias)))
    throw Error("llama.cpp's Llama and Qwen always have SiLU, and its Qwen3 has no biases");
  const WeightNames names{{"embedding", {"token_embd"}},
                          {"decoder.#.self_attention_norm", {"blk.#.attn_norm"}},
                          {"decoder.#.self_attention.qkv", {"blk.#.attn_q", "blk.#.attn_k", "blk.#.attn_v"}},
                          {"decoder.#.self_attention.q_norm", {"blk.#.attn_q_norm"}},
                          {"decoder.#.self_attention.k_norm", {"blk.#.attn_k_norm"}},
                          {"decoder.#.self_attention.out", {"blk.#.attn_output"}},
                          {"decoder.#.feed_forward_norm", {"blk.#.ffn_norm"}},
                          {"decoder.#.feed_forward.up", {"blk.#.ffn_gate"}},
                          {"decoder.#.feed_forward.gate", {"blk.#.ffn_up"}},
                          {"decoder.#.feed_forward.down", {"blk.#.ffn_down"}},
                          {"decoder.norm", {"output_norm"}},
                          {"output", {"output"}}};
  GgufModel out{config.qk_norm    ? "qwen3"
                : config.qkv_bias ? "qwen2"
                                  : "llama",
                {{"attention.layer_norm_rms_epsilon", config.norm_epsilon},
                 {"attention.key_length", config.head_size()},
                 {"attention.value_length", config.head_size()},
                 {"rope.dimension_count", config.head_size()},
                 {"rope.freq_base", config.rotary_base}},
                foreign_tensors(model, names)};
  // llama.cpp gives these architectures no window, so they are the same model just as far as one reaches.
  if (config.window > 0) out.settings["context_length"] = std::min(config.window, config.max_positions);
  add_gguf_scaling(out, config);
  for (auto& [name, tensor] : out.tensors) {
    const bool is_turned = name.find(".attn_q.") != std::string::npos || name.find(".attn_k.") != std::string::npos;
    if (is_turned && out.architecture == "llama") tensor = with_pairs_adjacent(tensor, config.head_size());
  }
  return out;
}

Architecture like_llama(const std::string& type, const std::string& stem) {
  return {.model_type = type,
          .classes = {stem + "ForCausalLM"},
          .tokenizer_files = pipeline_files(),
          .unused_tensors = {"rotary_emb.inv_freq"},
          .read_config = llama_config,
          .weight_names = llama_names,
          .has_layers = has_llama_layers,
          .write = write_llama,
          .to_gguf = llama_gguf};
}

}  // namespace

Architecture llama() {
  Architecture architecture = like_llama("llama", "Llama");
  architecture.classes.emplace_back("LLaMAForCausalLM");  // as the first conversions spell it
  return architecture;
}

Architecture mistral() { return like_llama("mistral", "Mistral"); }
Architecture qwen2() { return like_llama("qwen2", "Qwen2"); }
Architecture qwen3() { return like_llama("qwen3", "Qwen3"); }

}  // namespace heed
