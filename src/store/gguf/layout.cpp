#include "store/gguf/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <heed/error.hpp>

#include "support/printable.hpp"

namespace heed {
namespace {

/// llama.cpp's name, and where the layers do not tell, that of `transformers`.
constexpr std::array<std::array<std::string_view, 2>, 11> gguf_architectures{{{"llama", ""},
                                                                              {"qwen2", ""},
                                                                              {"qwen3", ""},
                                                                              {"gpt2", ""},
                                                                              {"gptneox", "gpt_neox"},
                                                                              {"gemma2", "gemma2"},
                                                                              {"gemma3", "gemma3_text"},
                                                                              {"gemma3", "gemma3"},
                                                                              {"olmo2", "olmo2"},
                                                                              {"smollm3", "smollm3"},
                                                                              {"phi3", "phi3"}}};

std::string gguf_architecture_of(const StoredModel& model) {
  for (const auto& [own, published] : gguf_architectures) {
    if (!published.empty() && published == model.published_as) return std::string(own);
  }
  const ModelConfig& config = model.config;
  return config.positions == Positions::learned ? "gpt2"
         : config.qk_norm                       ? "qwen3"
         : config.qkv_bias                      ? "qwen2"
                                                : "llama";
}

std::vector<int> every_nth_layer(const ModelConfig& config, int period) {
  std::vector<int> layers;
  for (int layer = period - 1; layer < std::min(config.layers, 1024); layer += period) layers.push_back(layer);
  return layers;
}

}  // namespace

GgufLayout::GgufLayout(const StoredModel& model) : GgufLayout(gguf_architecture_of(model)) {}

GgufLayout::GgufLayout(std::string name)
    : architecture(std::move(name)),
      names{{"embedding", {"token_embd"}},
            {"decoder.positions", {"position_embd"}},
            {"decoder.#.self_attention_norm", {"blk.#.attn_norm"}},
            {"decoder.#.self_attention.qkv", {"blk.#.attn_q", "blk.#.attn_k", "blk.#.attn_v"}},
            {"decoder.#.self_attention.q_norm", {"blk.#.attn_q_norm"}},
            {"decoder.#.self_attention.k_norm", {"blk.#.attn_k_norm"}},
            {"decoder.#.self_attention.out", {"blk.#.attn_output"}},
            {"decoder.#.self_attention_output_norm", {"blk.#.post_attention_norm"}},
            {"decoder.#.feed_forward_norm", {"blk.#.ffn_norm"}},
            {"decoder.#.feed_forward.up", {has_layer_norm() ? "blk.#.ffn_up" : "blk.#.ffn_gate"}},
            {"decoder.#.feed_forward.gate", {"blk.#.ffn_up"}},
            {"decoder.#.feed_forward.down", {"blk.#.ffn_down"}},
            {"decoder.#.feed_forward_output_norm", {"blk.#.post_ffw_norm"}},
            {"decoder.norm", {"output_norm"}},
            {"output", {"output"}}} {
  if (std::ranges::none_of(gguf_architectures, [&](const auto& row) { return row[0] == architecture; })) {
    throw Error(
        fmt::format("the architecture '{:.40}' is not supported; in GGUF heed runs llama, qwen2, qwen3, gpt2, gptneox, "
                    "gemma2, gemma3, olmo2, smollm3 and phi3",
                    printable(architecture)));
  }
  if (!has_layer_norm() && architecture != "phi3") return;
  joined = {"attn_qkv"};
  names["decoder.#.self_attention.qkv"] = {"blk.#.attn_qkv0", "blk.#.attn_qkv1", "blk.#.attn_qkv2"};
  if (architecture != "phi3") return;
  joined.emplace_back("ffn_up");
  names["decoder.#.feed_forward.up"] = {"blk.#.ffn_up0"};
  names["decoder.#.feed_forward.gate"] = {"blk.#.ffn_up1"};
}

void GgufLayout::fix_options(ModelConfig& config) const {
  const auto is = [&](std::string_view name) { return architecture == name; };
  config.family = Family::decoder;
  config.positions = is("gpt2") ? Positions::learned : Positions::rotary;
  config.norm = is_gemma() ? NormPlacement::sandwich : is("olmo2") ? NormPlacement::output : NormPlacement::pre;
  config.norm_kind = has_layer_norm() ? nn::NormKind::layer : nn::NormKind::rms;
  config.gated = !has_layer_norm();
  config.activation = is("gpt2") || is_gemma() ? nn::Activation::gelu_tanh
                      : is("gptneox")          ? nn::Activation::gelu
                                               : nn::Activation::swish;
  config.scale_embeddings = is_gemma();
  config.scale_scores = true;
  config.qk_norm = is("qwen3") || is("gemma3") || is("olmo2");
  config.qk_norm_across_heads = is("olmo2");
  if (!is("llama")) config.linear_bias = has_layer_norm(), config.attention_bias = false;
  config.qkv_bias = is("qwen2");
  config.unrotated_layers = is("smollm3") ? every_nth_layer(config, 4) : std::vector<int>();
  config.local_rotary_base = is("gemma3") ? 10'000 : 0;
  if (!is_gemma()) return;
  config.global_layers = config.window > 0 ? every_nth_layer(config, is("gemma2") ? 2 : 6) : std::vector<int>();
  // It knows the models of 27 billion parameters by their layers.
  config.score_dim = config.layers == (is("gemma2") ? 46 : 62) ? config.width / config.heads : 0;
}

bool GgufLayout::pairs_neighbours(const std::string& tensor) const {
  return (architecture == "llama" || architecture == "smollm3") &&
         (tensor.find(".attn_q.") != tensor.npos || tensor.find(".attn_k.") != tensor.npos);
}

std::string GgufLayout::model_type() const {
  return std::string(
      (*std::ranges::find_if(gguf_architectures, [&](const auto& row) { return row[0] == architecture; }))[1]);
}

}  // namespace heed
