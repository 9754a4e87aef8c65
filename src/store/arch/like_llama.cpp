#include "store/arch/like_llama.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"

namespace heed {
namespace {

using ScalingKind = models::RotaryScaling::Kind;

models::RotaryScaling read_scaling(const JsonObject& json, const JsonObject& rope, int max_positions) {
  const auto type = rope.get("rope_type", rope.get<std::string>("type", "default"));
  // Dynamic scaling sets in beyond the model's positions, where heed does not go.
  if (type == "default" || type == "dynamic") return {};
  if (type == "longrope" || type == "su") {
    const int original =
        json.get("original_max_position_embeddings", rope.get("original_max_position_embeddings", max_positions));
    const float factor =
        std::max(1.0F, rope.get("factor", static_cast<float>(max_positions) / static_cast<float>(original)));
    return {.kind = ScalingKind::by_pair,
            .original_positions = original,
            .amplitude =
                rope.get("attention_factor", std::sqrt(1 + std::log(factor) / std::log(static_cast<float>(original)))),
            .divisors = rope.get<std::vector<float>>("short_factor")};
  }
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
  if (scaling.kind == ScalingKind::by_pair) {
    return {{"rope_type", "longrope"},
            {"factor", 1.0},
            {"short_factor", scaling.divisors},
            {"long_factor", scaling.divisors},
            {"original_max_position_embeddings", scaling.original_positions},
            {"attention_factor", as_decimal(scaling.amplitude)}};
  }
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

}  // namespace

float yarn_amplitude(float factor) { return 1 + 0.1F * std::log(std::max(factor, 1.0F)); }

void read_rotary(const JsonObject& json, ModelConfig& config, const std::optional<JsonObject>& given) {
  const JsonObject rope = given.value_or(json.get("rope_scaling", json.get("rope_parameters", JsonObject())));
  config.positions = Positions::rotary;
  config.rotary_base = rope.get("rope_theta", json.get("rope_theta", config.rotary_base));
  config.rotary_scaling = read_scaling(json, rope, config.max_positions);
  // LongRoPE turns every position otherwise once a text passes this length, so no cache could be kept.
  if (config.rotary_scaling.kind == ScalingKind::by_pair)
    config.max_positions = std::min(config.max_positions, config.rotary_scaling.original_positions);
  const double share = rope.get("partial_rotary_factor", json.get("partial_rotary_factor", 1.0));
  if (share == 1) return;
  config.rotary_dim = share > 0 && share < 1 ? static_cast<int>(config.head_size() * share) : 0;
  if (config.rotary_dim == 0) throw Error("heed does not support this value of 'partial_rotary_factor'");
}

nlohmann::json rotary_settings(const ModelConfig& config) {
  nlohmann::json json{{"rope_theta", as_decimal(config.rotary_base)},
                      {"rope_scaling", write_scaling(config.rotary_scaling)}};
  if (config.rotary_dim > 0)
    json["partial_rotary_factor"] = static_cast<double>(config.rotary_dim) / config.head_size();
  return json;
}

void read_both_rotaries(const JsonObject& json, ModelConfig& config, const char* global_key, const char* local_key) {
  const JsonObject both = json.get("rope_parameters", JsonObject()),
                   local = both.get("sliding_attention", JsonObject());
  config.rotary_base = json.get<float>(global_key);
  read_rotary(json, config, json.get("rope_scaling", both.get("full_attention", JsonObject())));
  config.rotary_base = both.get("full_attention", JsonObject()).get("rope_theta", config.rotary_base);
  require_setting<std::string>(local, "rope_type", "default");
  config.local_rotary_base = local.get("rope_theta", json.get(local_key, config.rotary_base));
}

nlohmann::json both_rotary_settings(const ModelConfig& config, const char* global_key, const char* local_key) {
  return {{global_key, as_decimal(config.rotary_base)},
          {local_key, as_decimal(config.local_rotary_base)},
          {"rope_scaling", write_scaling(config.rotary_scaling)}};
}

void read_windows(const JsonObject& json, ModelConfig& config, int window,
                  const std::function<bool(int)>& usually_local) {
  const auto types = json.get<std::vector<std::string>>("layer_types", {});
  const auto local = std::ranges::count(types, "sliding_attention");
  if (json.has("layer_types") &&
      (std::ssize(types) != config.layers || local + std::ranges::count(types, "full_attention") != config.layers ||
       (local > 0 && window == 0)))
    throw Error("heed does not support these 'layer_types'; each layer must have full attention, or a sliding window");
  std::vector<int> global;
  for (int layer = 0; layer < std::min(config.layers, 1024); ++layer) {
    if (types.empty() ? !usually_local(layer) : types[layer] == "full_attention") global.push_back(layer);
  }
  if (window == 0 || std::ssize(global) == config.layers) return;
  config.window = window;
  config.global_layers = global;
}

std::vector<std::string> layer_types(const ModelConfig& config) {
  std::vector<std::string> types(config.layers);
  for (int layer = 0; layer < config.layers; ++layer)
    types[layer] = config.window > 0 && std::ranges::count(config.global_layers, layer) == 0 ? "sliding_attention"
                                                                                             : "full_attention";
  return types;
}

ModelConfig like_llama_config(const JsonObject& json) {
  ModelConfig config;
  config.family = Family::decoder;
  config.vocabulary = json.get<int>("vocab_size");
  config.layers = json.get<int>("num_hidden_layers");
  config.width = json.get<int>("hidden_size");
  config.feed_forward = json.get<int>("intermediate_size");
  config.heads = json.get<int>("num_attention_heads");
  config.kv_heads = json.get("num_key_value_heads", 0);
  config.head_dim = json.get("head_dim", 0);
  config.max_positions = json.get("max_position_embeddings", 2048);
  require_range("the number of heads", config.heads, 1, 1024);
  read_rotary(json, config);
  config.norm_kind = nn::NormKind::rms;
  config.norm_epsilon = json.get("rms_norm_eps", 1e-6F);
  config.activation = activation_named(json.get<std::string>("hidden_act", "silu"));
  config.gated = true;
  config.linear_bias = json.get("mlp_bias", false);
  if (config.linear_bias && !json.get("attention_bias", true))
    throw Error("heed does not support 'mlp_bias' without 'attention_bias'");
  config.attention_bias = !config.linear_bias && json.get("attention_bias", false);
  config.scale_embeddings = false;
  config.tie_output = json.get("tie_word_embeddings", false);
  return config;
}

WeightNames like_llama_names(const ModelConfig& config) {
  const std::string attention = "layers.#.self_attn.";
  return {{"embedding", {"embed_tokens"}},
          {"decoder.#.self_attention_norm", {"layers.#.input_layernorm"}},
          {"decoder.#.self_attention.qkv", {attention + "q_proj", attention + "k_proj", attention + "v_proj"}},
          {"decoder.#.self_attention.q_norm", {attention + "q_norm"}},
          {"decoder.#.self_attention.k_norm", {attention + "k_norm"}},
          {"decoder.#.self_attention.out", {attention + "o_proj"}},
          {"decoder.#.feed_forward_norm",
           {config.norms_outputs() ? "layers.#.pre_feedforward_layernorm" : "layers.#.post_attention_layernorm"}},
          {"decoder.#.self_attention_output_norm", {"layers.#.post_attention_layernorm"}},
          {"decoder.#.feed_forward_output_norm", {"layers.#.post_feedforward_layernorm"}},
          // Llama's gate is the projection that has the activation, and heed's is the other.
          {"decoder.#.feed_forward.up", {"layers.#.mlp.gate_proj"}},
          {"decoder.#.feed_forward.gate", {"layers.#.mlp.up_proj"}},
          {"decoder.#.feed_forward.down", {"layers.#.mlp.down_proj"}},
          {"decoder.norm", {"norm"}},
          {"output", {"lm_head"}}};
}

ExportedModel export_like_llama(const StoredModel& model, const Architecture& architecture, const WeightMap& tensors,
                                const nlohmann::json& settings) {
  const ModelConfig& config = model.config;
  const std::string output = architecture.weight_names(config).at("output").front();
  WeightMap wrapped;
  for (const auto& [name, tensor] : tensors)
    wrapped[name.starts_with(output) ? name : architecture.wrapper + name] = tensor;
  nlohmann::json all{
      {"model_type", architecture.model_type},
      {"architectures", {architecture.classes.front()}},
      {"num_hidden_layers", config.layers},
      {"hidden_size", config.width},
      {"intermediate_size", config.feed_forward},
      {"num_attention_heads", config.heads},
      {"num_key_value_heads", config.key_heads()},
      {"head_dim", config.head_size()},
      {"max_position_embeddings", config.max_positions},
      {"rms_norm_eps", as_decimal(config.norm_epsilon)},
      {"hidden_act", config.activation == nn::Activation::swish ? "silu" : activation_name(config.activation)},
      {"attention_bias", config.linear_bias || config.attention_bias},
      {"mlp_bias", config.linear_bias},
      // Some classes have a default that lies outside a smaller vocabulary.
      {"pad_token_id", nullptr}};
  all.update(rotary_settings(config));
  all.update(settings);
  return export_decoder(model, std::move(wrapped), all);
}

Architecture like_llama(const std::string& type, const std::string& stem, ModelConfig (*read_config)(const JsonObject&),
                        ExportedModel (*write)(const StoredModel&)) {
  return {.model_type = type,
          .classes = {stem + "ForCausalLM"},
          .tokenizer_files = pipeline_files(),
          .unused_tensors = {"rotary_emb.inv_freq"},
          .read_config = read_config,
          .weight_names = like_llama_names,
          .write = write};
}

}  // namespace heed
