// DistilBERT (Sanh et al. 2019): BERT without token types.
#include <nlohmann/json.hpp>

#include "store/arch/architecture.hpp"

namespace heed {
namespace {

ModelConfig distilbert_config(const JsonObject& json) {
  ModelConfig config = encoder_config(json);
  config.layers = json.get("n_layers", 6);
  config.width = json.get("dim", 768);
  config.feed_forward = json.get("hidden_dim", 3072);
  config.heads = json.get("n_heads", 12);
  config.norm_epsilon = 1e-12F;
  config.activation = activation_named(json.get<std::string>("activation", "gelu"));
  if (config.head == EncoderHead::text_class) config.head = EncoderHead::text_class_relu;
  return config;
}

WeightNames distilbert_names(const ModelConfig& config) {
  const std::string layer = "transformer.layer.#.", self = layer + "attention.";
  return {{"embedding", {"embeddings.word_embeddings"}},
          {"encoder.positions", {"embeddings.position_embeddings"}},
          {"encoder.embedding_norm", {"embeddings.LayerNorm"}},
          {"encoder.#.self_attention.qkv", {self + "q_lin", self + "k_lin", self + "v_lin"}},
          {"encoder.#.self_attention.out", {self + "out_lin"}},
          {"encoder.#.self_attention_norm", {layer + "sa_layer_norm"}},
          {"encoder.#.feed_forward.up", {layer + "ffn.lin1"}},
          {"encoder.#.feed_forward.down", {layer + "ffn.lin2"}},
          {"encoder.#.feed_forward_norm", {layer + "output_layer_norm"}},
          {"head.dense", {config.head == EncoderHead::masked_tokens ? "vocab_transform" : "pre_classifier"}},
          {"head.norm", {"vocab_layer_norm"}},
          {"output", {"vocab_projector"}},
          {"classifier", {classifier_name(config)}}};
}

ExportedModel write_distilbert(const StoredModel& model) {
  const ModelConfig& config = model.config;
  return export_encoder(model, distilbert_names(config), "DistilBert",
                        {{"n_layers", config.layers},
                         {"dim", config.width},
                         {"hidden_dim", config.feed_forward},
                         {"n_heads", config.heads},
                         {"activation", activation_name(config.activation)}});
}

}  // namespace

Architecture distilbert() {
  return {.model_type = "distilbert",
          .classes = encoder_classes("DistilBert"),
          .wrapper = "distilbert.",
          .tokenizer_files = pipeline_files(),
          .unused_tensors = {"position_ids", "vocab_"},
          .read_config = distilbert_config,
          .weight_names = distilbert_names,
          .write = write_distilbert};
}

}  // namespace heed
