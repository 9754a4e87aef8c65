// The settings of Hugging Face folders. A missing key has the default that `transformers` gives it.
#include <fmt/core.h>

#include <algorithm>

#include <heed/error.hpp>

#include "store/pretrained.hpp"
#include "text/tokenize/tokenizer.hpp"

namespace heed {
namespace {

nn::Activation activation_named(const std::string& name) {
  if (name == "relu") return nn::Activation::relu;
  if (name == "swish" || name == "silu") return nn::Activation::swish;
  if (name == "gelu") return nn::Activation::gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return nn::Activation::gelu_tanh;
  throw Error(fmt::format("heed has no activation '{}'; it has relu, swish, gelu and gelu_new", name));
}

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
  config.source_vocabulary = config.target_vocabulary = json.get("vocab_size", 58101);
  config.share_embeddings = json.get("share_encoder_decoder_embeddings", true);
  if (!config.share_embeddings) config.target_vocabulary = json.get("decoder_vocab_size", config.source_vocabulary);
  config.encoder_layers = json.get("encoder_layers", 12);
  config.decoder_layers = json.get("decoder_layers", 12);
  config.width = json.get("d_model", 1024);
  config.feed_forward = same_in_both_stacks(json, "ffn_dim", 4096);
  config.heads = same_in_both_stacks(json, "attention_heads", 16);
  config.scale_embeddings = json.get("scale_embedding", false);
  config.norm = NormPlacement::post;
  config.activation = activation_named(json.get<std::string>("activation_function", "gelu"));
  config.start_token = json.get("decoder_start_token_id", json.get("pad_token_id", 58100));
  return config;
}

ModelConfig t5_config(const JsonObject& json) {
  ModelConfig config;
  config.source_vocabulary = config.target_vocabulary = json.get("vocab_size", 32128);
  config.encoder_layers = json.get("num_layers", 6);
  config.decoder_layers = json.get("num_decoder_layers", config.encoder_layers);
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

}  // namespace

Family family_of(const JsonObject& json) {
  const auto type = json.get<std::string>("model_type", "");
  const auto classes = json.get<std::vector<std::string>>("architectures", {});
  if (type.empty() && classes.empty()) {
    throw Error("it has neither heed's 'format_version' nor Hugging Face's 'model_type', so it describes no model");
  }
  const std::string name = classes.empty() ? type : classes.front();
  if (type == "marian" && (name == type || name == "MarianMTModel" || name == "MarianModel")) return Family::marian;
  if (type == "t5" && (name == type || name == "T5ForConditionalGeneration" || name == "T5WithLMHeadModel")) {
    return Family::t5;
  }
  throw Error(fmt::format(
      "the architecture {} (model type '{}') is not supported; heed runs MarianMTModel and T5ForConditionalGeneration",
      name, type));
}

ModelConfig pretrained_config(Family family, const JsonObject& json) {
  const ModelConfig config = family == Family::marian ? marian_config(json) : t5_config(json);
  validate(config);
  return config;
}

GenerationDefaults pretrained_generation(const JsonObject& json) {
  GenerationDefaults generation;
  generation.beam = json.get("num_beams", 1);
  generation.length_penalty = json.get("length_penalty", 1.0F);
  // Their `max_length` counts the start token.
  generation.max_length = json.get("max_new_tokens", std::max(json.get("max_length", 1), 1) - 1);
  generation.suppressed = json.get<Tokens>("suppress_tokens", {});
  for (const Tokens& phrase : json.get<std::vector<Tokens>>("bad_words_ids", {})) {
    if (phrase.size() == 1) generation.suppressed.push_back(phrase.front());
  }
  return generation;
}

void suppress_unspeakable(StoredModel& model) {
  Tokens& suppressed = model.generation.suppressed;
  const SpecialTokens special = model.target_tokenizer->special();
  if (special.padding) suppressed.push_back(*special.padding);
  for (Token row = model.target_tokenizer->size(); row < model.config.target_vocabulary; ++row) {
    suppressed.push_back(row);
  }
  std::erase(suppressed, special.end);
  std::sort(suppressed.begin(), suppressed.end());
  suppressed.erase(std::unique(suppressed.begin(), suppressed.end()), suppressed.end());
}

}  // namespace heed
