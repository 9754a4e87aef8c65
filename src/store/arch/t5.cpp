// T5 and T5 1.1 (Raffel et al. 2020): RMS norm, relative positions, no biases, and perhaps a gate. It also carries
// heed's default translator.
#include <cmath>
#include <nlohmann/json.hpp>

#include "store/arch/architecture.hpp"
#include "store/arch/joint_vocabulary.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

ModelConfig t5_config(const JsonObject& json) {
  ModelConfig config;
  config.source_vocabulary = config.vocabulary = json.get("vocab_size", 32128);
  config.encoder_layers = json.get("num_layers", 6);
  config.layers = json.get("num_decoder_layers", config.encoder_layers);
  config.width = json.get("d_model", 512);
  config.feed_forward = json.get("d_ff", 2048);
  config.heads = json.get("num_heads", 8);
  config.head_dim = json.get("d_kv", 64);
  config.linear_bias = config.scale_embeddings = config.scale_scores = false;
  config.scale_output = json.get("scale_decoder_outputs", json.get("tie_word_embeddings", true));
  config.norm_kind = nn::NormKind::rms;
  config.norm_epsilon = json.get("layer_norm_epsilon", 1e-6F);
  const auto projection = json.get<std::string>("feed_forward_proj", "relu");
  config.gated = json.get("is_gated_act", projection.starts_with("gated-"));
  const std::string implied = projection == "gated-gelu" ? "gelu_new" : projection.substr(projection.find('-') + 1);
  config.activation = activation_named(json.get("dense_act_fn", implied));
  config.positions = Positions::relative;
  config.relative_buckets = json.get("relative_attention_num_buckets", 32);
  config.relative_max_distance = json.get("relative_attention_max_distance", 128);
  config.start_token = json.get("decoder_start_token_id", json.get("pad_token_id", 0));
  return config;
}

WeightNames t5_names(const ModelConfig& config) {
  WeightNames names;
  for (const std::string stack : {"encoder", "decoder"}) {
    // T5 numbers the parts of a block, and the encoder's have no cross-attention.
    const std::string ours = stack + ".#.", theirs = stack + ".block.#.layer.";
    const std::string self = theirs + "0.SelfAttention.", cross = theirs + "1.EncDecAttention.";
    const std::string last = theirs + (stack == "decoder" ? "2." : "1.");
    names.insert({{stack + ".position_bias", {stack + ".block.0.layer.0.SelfAttention.relative_attention_bias"}},
                  {ours + "self_attention_norm", {theirs + "0.layer_norm"}},
                  {ours + "self_attention.qkv", {self + "q", self + "k", self + "v"}},
                  {ours + "self_attention.out", {self + "o"}},
                  {ours + "cross_attention_norm", {theirs + "1.layer_norm"}},
                  {ours + "cross_attention.q", {cross + "q"}},
                  {ours + "cross_attention.kv", {cross + "k", cross + "v"}},
                  {ours + "cross_attention.out", {cross + "o"}},
                  {ours + "feed_forward_norm", {last + "layer_norm"}},
                  {ours + "feed_forward.up", {last + (config.gated ? "DenseReluDense.wi_0" : "DenseReluDense.wi")}},
                  {ours + "feed_forward.gate", {last + "DenseReluDense.wi_1"}},
                  {ours + "feed_forward.down", {last + "DenseReluDense.wo"}},
                  {stack + ".norm", {stack + ".final_layer_norm"}}});
  }
  return names;
}

bool has_t5_layers(const ModelConfig& config) {
  return config.positions == Positions::relative && config.norm == NormPlacement::pre &&
         config.norm_kind == nn::NormKind::rms && !config.linear_bias && !config.output_bias && config.start_token &&
         config.kv_heads == 0 && config.window == 0;
}

/// T5 scales neither embeddings nor scores, so those factors go into the weights. A tied table would pass its factor
/// on to the logits, which T5's scaling of the decoder's output then undoes.
WeightMap t5_tensors(const StoredModel& model) {
  const ModelConfig& config = model.config;
  WeightMap tensors = foreign_tensors(model, t5_names(config));
  for (auto& [name, tensor] : tensors) {
    if (config.scale_scores && name.ends_with(".q.weight"))
      tensor = scaled(tensor, 1 / std::sqrt(static_cast<float>(config.head_size())));
  }
  const StoredTensor& table = model.weights.at("embedding.weight");
  tensors["shared.weight"] =
      config.scale_embeddings ? scaled(table, std::sqrt(static_cast<float>(config.width))) : table;
  if (!config.tie_output) tensors["lm_head.weight"] = model.weights.at("output.weight");
  return tensors;
}

ExportedModel write_t5(const StoredModel& model) {
  const ModelConfig& config = model.config;
  const PipelineTokenizer& tokenizer = *model.target_tokenizer;
  const SpecialTokens special = tokenizer.special();
  check_expressible(model,
                    config.share_embeddings
                        ? ""
                        : "\n  T5 has one table for both sides; train with one --tokenizer, or --blocks original");
  const bool has_own_files = tokenizer.kind() == TokenizerKind::t5 || tokenizer.kind() == TokenizerKind::pipeline;
  const int longest = std::max(model.generation.max_source_length, has_own_files ? 0 : 512);
  ExportedModel out{t5_tensors(model),
                    has_own_files ? tokenizer.files("") : JointVocabulary(model, longest, false).files};

  nlohmann::json generation{{"pad_token_id", special.padding.value_or(has_own_files ? 0 : special.unknown)},
                            {"decoder_start_token_id", *config.start_token},
                            {"eos_token_id", special.end}};
  const std::string activation = activation_name(config.activation);
  nlohmann::json settings{
      {"model_type", "t5"},
      {"architectures", {"T5ForConditionalGeneration"}},
      {"is_encoder_decoder", true},
      {"vocab_size", config.vocabulary},
      {"num_layers", config.encoder_layers},
      {"num_decoder_layers", config.layers},
      {"d_model", config.width},
      {"d_ff", config.feed_forward},
      {"num_heads", config.heads},
      {"d_kv", config.head_size()},
      {"tie_word_embeddings", config.tie_output},
      {"scale_decoder_outputs", config.scale_output || (config.scale_embeddings && config.tie_output)},
      {"layer_norm_epsilon", as_decimal(config.norm_epsilon)},
      {"feed_forward_proj", config.gated ? "gated-" + (activation == "gelu_new" ? "gelu" : activation) : activation},
      {"dense_act_fn", activation},
      {"is_gated_act", config.gated},
      {"relative_attention_num_buckets", config.relative_buckets},
      {"relative_attention_max_distance", config.relative_max_distance},
      {"n_positions", model.generation.max_source_length}};
  if (!model.generation.prefix.empty()) settings["prefix"] = model.generation.prefix;
  settings.update(generation);
  generation["suppress_tokens"] = model.generation.suppressed;
  generation.update(generation_settings(model.generation, longest));
  out.files["config.json"] = pretty_json(settings);
  out.files["generation_config.json"] = pretty_json(generation);
  return out;
}

}  // namespace

Architecture t5() {
  return {.model_type = "t5",
          .classes = {"T5ForConditionalGeneration", "T5WithLMHeadModel"},
          .tokenizer_files = {{"tokenizer.json", ""}, {"spiece.model", ""}},
          .unused_tensors = {"EncDecAttention.relative_attention_bias.weight"},
          .read_config = t5_config,
          .weight_names = t5_names,
          .has_layers = has_t5_layers,
          .write = write_t5};
}

}  // namespace heed
