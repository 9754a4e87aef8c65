// MarianMT: the paper's post-norm encoder-decoder.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "store/arch/architecture.hpp"

namespace heed {
namespace {

int same_in_both_stacks(const JsonObject& json, const std::string& key, int fallback) {
  const int encoder = json.get("encoder_" + key, fallback);
  const int decoder = json.get("decoder_" + key, fallback);
  if (encoder != decoder) {
    throw Error(fmt::format("'encoder_{0}' is {1} and 'decoder_{0}' is {2}, but heed needs them to be equal", key,
                            encoder, decoder));
  }
  return encoder;
}

ModelConfig marian_config(const JsonObject& json) {
  ModelConfig config;
  config.source_vocabulary = config.vocabulary = json.get("vocab_size", 58101);
  config.share_embeddings = json.get("share_encoder_decoder_embeddings", true);
  if (!config.share_embeddings) config.vocabulary = json.get("decoder_vocab_size", config.source_vocabulary);
  config.encoder_layers = json.get("encoder_layers", 12);
  config.layers = json.get("decoder_layers", 12);
  config.width = json.get("d_model", 1024);
  config.feed_forward = same_in_both_stacks(json, "ffn_dim", 4096);
  config.heads = same_in_both_stacks(json, "attention_heads", 16);
  config.scale_embeddings = json.get("scale_embedding", false);
  config.norm = NormPlacement::post;
  config.activation = activation_named(json.get<std::string>("activation_function", "gelu"));
  config.start_token = json.get("decoder_start_token_id", json.get("pad_token_id", 58100));
  return config;
}

WeightNames marian_names(const ModelConfig&) {
  WeightNames names;
  for (const std::string stack : {"encoder", "decoder"}) {
    const std::string ours = stack + ".#.", theirs = stack + ".layers.#.";
    const std::string self = theirs + "self_attn", cross = theirs + "encoder_attn";
    names.insert({{ours + "self_attention_norm", {self + "_layer_norm"}},
                  {ours + "self_attention.qkv", {self + ".q_proj", self + ".k_proj", self + ".v_proj"}},
                  {ours + "self_attention.out", {self + ".out_proj"}},
                  {ours + "cross_attention_norm", {cross + "_layer_norm"}},
                  {ours + "cross_attention.q", {cross + ".q_proj"}},
                  {ours + "cross_attention.kv", {cross + ".k_proj", cross + ".v_proj"}},
                  {ours + "cross_attention.out", {cross + ".out_proj"}},
                  {ours + "feed_forward_norm", {theirs + "final_layer_norm"}},
                  {ours + "feed_forward.up", {theirs + "fc1"}},
                  {ours + "feed_forward.down", {theirs + "fc2"}}});
  }
  return names;
}

bool has_marian_layers(const ModelConfig& config) {
  return config.family == Family::encoder_decoder && config.positions == Positions::sinusoidal &&
         config.norm == NormPlacement::post && !config.embedding_norm && config.norm_kind == nn::NormKind::layer &&
         !config.gated && config.linear_bias && config.scale_scores && !config.scale_output &&
         config.norm_epsilon == 1e-5F && config.kv_heads == 0 && config.window == 0 && !config.qk_norm;
}

ExportedModel write_marian(const StoredModel& model) {
  return export_like_marian(model, foreign_tensors(model, marian_names(model.config), "model."),
                            {{"model_type", "marian"},
                             {"architectures", {"MarianMTModel"}},
                             {"share_encoder_decoder_embeddings", model.config.share_embeddings}});
}

}  // namespace

Architecture marian() {
  return {.model_type = "marian",
          .classes = {"MarianMTModel", "MarianModel"},
          .tokenizer_files = {{"source.spm"}, {"target.spm"}, {"vocab.json"}, {"target_vocab.json", ""}},
          .unused_tensors = {"embed_positions.weight"},
          .read_config = marian_config,
          .weight_names = marian_names,
          .has_layers = has_marian_layers,
          .write = write_marian};
}

}  // namespace heed
