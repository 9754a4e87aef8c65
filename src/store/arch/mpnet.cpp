// MPNet (Song et al. 2020): RoBERTa without token types, and with T5's relative bias beside the learned positions.
#include "store/arch/architecture.hpp"

namespace heed {
namespace {

ModelConfig mpnet_config(const JsonObject& json) {
  // transformers computes with these values, whatever the file says.
  require_setting(json, "relative_attention_num_buckets", 32);
  require_setting(json, "pad_token_id", 1);
  ModelConfig config = roberta().read_config(json);
  config.token_types = 0;
  config.relative_bias = true;
  return config;
}

WeightNames mpnet_names(const ModelConfig& config) {
  const std::string attention = "encoder.layer.#.attention.", self = attention + "attn.";
  WeightNames names = roberta().weight_names(config);
  names["encoder.position_bias"] = {"encoder.relative_attention_bias"};
  names["encoder.#.self_attention.qkv"] = {self + "q", self + "k", self + "v"};
  names["encoder.#.self_attention.out"] = {self + "o"};
  names["encoder.#.self_attention_norm"] = {attention + "LayerNorm"};
  return names;
}

}  // namespace

Architecture mpnet() {
  Architecture architecture = roberta();
  architecture.model_type = "mpnet";
  architecture.classes = encoder_classes("MPNet");
  architecture.wrapper = "mpnet.";
  architecture.read_config = mpnet_config;
  architecture.weight_names = mpnet_names;
  return architecture;
}

}  // namespace heed
