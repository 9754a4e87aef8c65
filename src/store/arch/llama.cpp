// Llama (Touvron et al. 2023): rotary positions, RMS norm, a gate and grouped keys. Mistral adds a window, Qwen2 a bias
// on queries, keys and values, Qwen3 norms on queries and keys, and SmolLM3 layers without positions.
#include <nlohmann/json.hpp>

#include "store/arch/like_llama.hpp"

namespace heed {
namespace {

ModelConfig llama_config(const JsonObject& given) {
  const auto type = given.get<std::string>("model_type");
  nlohmann::json defaults{{"max_position_embeddings", type == "llama"     ? 2048
                                                      : type == "mistral" ? 131072
                                                                          : 32768},
                          {"sliding_window", 4096}};
  if (type == "qwen3") defaults["head_dim"] = 128;
  const JsonObject json = with_defaults(given, defaults);
  ModelConfig config = like_llama_config(json);
  if (config.rotary_dim > 0) throw Error("heed does not support this value of 'partial_rotary_factor'");
  config.attention_bias &= type == "llama" || type == "qwen3";
  config.qkv_bias = type == "qwen2";
  config.qk_norm = type == "qwen3";
  if (type == "llama") return config;
  const int window = type == "mistral" || json.get("use_sliding_window", false) ? json.get("sliding_window", 0) : 0;
  read_windows(json, config, window,
               [&](int layer) { return type == "mistral" || layer >= json.get("max_window_layers", 28); });
  return config;
}

ModelConfig smollm3_config(const JsonObject& given) {
  const JsonObject json = with_defaults(given, {{"rope_theta", 2e6},
                                                {"tie_word_embeddings", true},
                                                {"max_position_embeddings", 32768},
                                                {"num_key_value_heads", 4}});
  ModelConfig config = like_llama_config(json);
  const auto rotates = json.get<std::vector<int>>("no_rope_layers", {});
  for (int layer = 0; layer < std::min(config.layers, 1024); ++layer) {
    if (layer < std::ssize(rotates) ? rotates[layer] == 0
                                    : (layer + 1) % std::max(1, json.get("no_rope_layer_interval", 4)) == 0)
      config.unrotated_layers.push_back(layer);
  }
  read_windows(json, config, json.get("use_sliding_window", false) ? json.get("sliding_window", 0) : 0,
               [&](int layer) { return std::ranges::count(config.unrotated_layers, layer) > 0; });
  return config;
}

ExportedModel write_llama(const StoredModel& model) {
  const ModelConfig& config = model.config;
  const Architecture kind = model.published_as == "smollm3" ? smollm3()
                            : config.qk_norm                ? qwen3()
                            : config.qkv_bias               ? qwen2()
                            : config.window > 0             ? mistral()
                                                            : llama();
  nlohmann::json settings = nlohmann::json::object();
  if (config.window > 0)
    settings = {{"sliding_window", config.window}, {"use_sliding_window", true}, {"max_window_layers", 0}};
  if (!config.global_layers.empty()) settings["layer_types"] = layer_types(config);
  for (int layer = 0; kind.model_type == "smollm3" && layer < config.layers; ++layer)
    settings["no_rope_layers"].push_back(1 - std::ranges::count(config.unrotated_layers, layer));
  return export_like_llama(model, kind, foreign_tensors(model, like_llama_names(config)), settings);
}

Architecture told_by_layers(const std::string& type, const std::string& stem) {
  Architecture architecture = like_llama(type, stem, llama_config, write_llama);
  architecture.has_layers = [](const ModelConfig& config) {
    return config.family == Family::decoder && config.positions == Positions::rotary;
  };
  return architecture;
}

}  // namespace

Architecture llama() {
  Architecture architecture = told_by_layers("llama", "Llama");
  architecture.classes.emplace_back("LLaMAForCausalLM");  // as the first conversions spell it
  return architecture;
}

Architecture mistral() { return told_by_layers("mistral", "Mistral"); }
Architecture qwen2() { return told_by_layers("qwen2", "Qwen2"); }
Architecture qwen3() { return told_by_layers("qwen3", "Qwen3"); }
Architecture smollm3() { return like_llama("smollm3", "SmolLM3", smollm3_config, write_llama); }

}  // namespace heed
