#include "store/foreign_names.hpp"

#include <fmt/core.h>

#include <map>

namespace heed {
namespace {

using Modules = std::map<std::string, std::vector<std::string>>;

Modules marian_modules() {
  return {{"self_attention_norm", {"self_attn_layer_norm"}},
          {"self_attention.qkv", {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}},
          {"self_attention.out", {"self_attn.out_proj"}},
          {"cross_attention_norm", {"encoder_attn_layer_norm"}},
          {"cross_attention.q", {"encoder_attn.q_proj"}},
          {"cross_attention.kv", {"encoder_attn.k_proj", "encoder_attn.v_proj"}},
          {"cross_attention.out", {"encoder_attn.out_proj"}},
          {"feed_forward_norm", {"final_layer_norm"}},
          {"feed_forward.up", {"fc1"}},
          {"feed_forward.down", {"fc2"}}};
}

Modules t5_modules(bool decoder, bool gated) {
  // T5 numbers the parts of a block, and the encoder's have no cross-attention.
  const std::string last = decoder ? "2." : "1.";
  return {{"self_attention_norm", {"0.layer_norm"}},
          {"self_attention.qkv", {"0.SelfAttention.q", "0.SelfAttention.k", "0.SelfAttention.v"}},
          {"self_attention.out", {"0.SelfAttention.o"}},
          {"cross_attention_norm", {"1.layer_norm"}},
          {"cross_attention.q", {"1.EncDecAttention.q"}},
          {"cross_attention.kv", {"1.EncDecAttention.k", "1.EncDecAttention.v"}},
          {"cross_attention.out", {"1.EncDecAttention.o"}},
          {"feed_forward_norm", {last + "layer_norm"}},
          {"feed_forward.up", {last + (gated ? "DenseReluDense.wi_0" : "DenseReluDense.wi")}},
          {"feed_forward.gate", {last + "DenseReluDense.wi_1"}},
          {"feed_forward.down", {last + "DenseReluDense.wo"}}};
}

}  // namespace

std::vector<std::string> foreign_names(const std::string& parameter, Family family, const ModelConfig& config) {
  // STACK.LAYER.MODULE.KIND, as in decoder.3.cross_attention.kv.bias
  const std::size_t first = parameter.find('.');
  const std::size_t second = parameter.find('.', first + 1);
  const std::size_t last = parameter.rfind('.');
  const std::string stack = parameter.substr(0, first);
  if (stack != "encoder" && stack != "decoder") return {};
  const std::string layer = parameter.substr(first + 1, second - first - 1);
  if (layer == "norm") return {stack + ".final_layer_norm.weight"};
  if (layer == "position_bias") return {stack + ".block.0.layer.0.SelfAttention.relative_attention_bias.weight"};

  const bool marian = family == Family::marian;
  const Modules modules = marian ? marian_modules() : t5_modules(stack == "decoder", config.gated);
  const std::string block = marian ? "layers." + layer : "block." + layer + ".layer";
  std::vector<std::string> names = modules.at(parameter.substr(second + 1, last - second - 1));
  for (std::string& name : names) name = fmt::format("{}.{}.{}{}", stack, block, name, parameter.substr(last));
  return names;
}

}  // namespace heed
