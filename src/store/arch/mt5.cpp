// mT5 (Xue et al. 2021): T5 1.1 with other defaults. It goes out as T5, which has the same layers.
#include "store/arch/architecture.hpp"

namespace heed {
namespace {

ModelConfig mt5_config(const JsonObject& json) {
  ModelConfig config = t5().read_config(json);
  config.source_vocabulary = config.vocabulary = json.get("vocab_size", 250112);
  config.encoder_layers = json.get("num_layers", 8);
  config.layers = json.get("num_decoder_layers", config.encoder_layers);
  config.feed_forward = json.get("d_ff", 1024);
  config.heads = json.get("num_heads", 6);
  config.scale_output = false;
  if (!json.has("feed_forward_proj")) {
    config.gated = true;
    config.activation = nn::Activation::gelu_tanh;
  }
  return config;
}

}  // namespace

Architecture mt5() {
  return {.model_type = "mt5",
          .classes = {"MT5ForConditionalGeneration", "T5ForConditionalGeneration"},
          .tokenizer_files = t5().tokenizer_files,
          .unused_tensors = t5().unused_tensors,
          .read_config = mt5_config,
          .weight_names = t5().weight_names};
}

}  // namespace heed
