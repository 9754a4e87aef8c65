#include "store/heed_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include <heed/error.hpp>

namespace heed {
namespace {

using Names = std::vector<std::string>;

// In the order of the enumerators.
Names names_of(Family) { return {"encoder-decoder", "decoder", "encoder"}; }
Names names_of(EncoderHead) {
  return {"none", "masked tokens", "text class", "text class, with ReLU", "token classes"};
}
Names names_of(models::RotaryScaling::Kind) { return {"none", "linear", "llama3", "yarn", "by pair"}; }
Names names_of(ClassScores) { return {"softmax", "sigmoid", "raw", "span"}; }
Names names_of(Pooling) { return {"mean", "cls", "lasttoken", "weightedmean", "mean_sqrt_len_tokens"}; }
Names names_of(Purpose) { return {"unknown", "translation", "other"}; }
Names names_of(NormPlacement) { return {"pre", "post", "output", "sandwich"}; }
Names names_of(Positions) { return {"sinusoidal", "relative", "learned", "rotary", "fairseq"}; }
Names names_of(nn::NormKind) { return {"layer", "rms", "layer, without bias"}; }
Names names_of(nn::Activation) { return {"relu", "swish", "gelu", "gelu_tanh"}; }

// One list serves reading and writing, and the binding stops compiling when a member is added and not listed.
void each_field(ModelConfig& config, auto& visit) {
  auto& [vocabulary, layers, width, feed_forward, heads, head_dim, kv_heads, window, positions, max_positions,
         rotary_base, rotary_scaling, relative_buckets, relative_max_distance, norm, norm_kind, norm_epsilon,
         activation, gated, linear_bias, qkv_bias, qk_norm, embedding_norm, token_types, tie_output, output_bias,
         scale_embeddings, scale_scores, scale_output, source_vocabulary, encoder_layers, share_embeddings, start_token,
         attention_bias, relative_bias, global_layers, unrotated_layers, local_rotary_base, rotary_dim, score_dim,
         score_cap, logit_cap, parallel_residual, qk_norm_across_heads, first_norm] =
      static_cast<models::Config&>(config);
  const ModelConfig usual;
  visit.optional("family", config.family, usual.family);
  if (config.family == Family::encoder_decoder) {
    visit("source_vocabulary", source_vocabulary);
    visit("target_vocabulary", vocabulary);
    visit("encoder_layers", encoder_layers);
    visit("decoder_layers", layers);
    visit("share_embeddings", share_embeddings);
  } else {
    visit("vocabulary", vocabulary);
    visit("layers", layers);
  }
  visit("width", width);
  visit("feed_forward", feed_forward);
  visit("heads", heads);
  visit("head_dim", head_dim);
  visit("tie_output", tie_output);
  visit("output_bias", output_bias);
  visit("linear_bias", linear_bias);
  visit("scale_embeddings", scale_embeddings);
  visit("scale_scores", scale_scores);
  visit("scale_output", scale_output);
  visit("norm", norm);
  visit("norm_kind", norm_kind);
  visit("norm_epsilon", norm_epsilon);
  visit("activation", activation);
  visit("gated", gated);
  visit("positions", positions);
  visit("relative_buckets", relative_buckets);
  visit("relative_max_distance", relative_max_distance);
  visit("start_token", start_token);
  // Format 1 began without these, so they stand in a file just if they depart from the default.
  visit.optional("kv_heads", kv_heads, usual.kv_heads);
  visit.optional("window", window, usual.window);
  visit.optional("max_positions", max_positions, usual.max_positions);
  visit.optional("rotary_base", rotary_base, usual.rotary_base);
  visit.optional("rotary_scaling", rotary_scaling.kind, usual.rotary_scaling.kind);
  if (auto& [kind, factor, low, high, original_positions, amplitude, divisors] = rotary_scaling;
      kind != usual.rotary_scaling.kind) {
    visit("rotary_factor", factor);
    visit("rotary_low", low);
    visit("rotary_high", high);
    visit("rotary_original_positions", original_positions);
    visit("rotary_amplitude", amplitude);
    visit.optional("rotary_divisors", divisors, usual.rotary_scaling.divisors);
  }
  visit.optional("qkv_bias", qkv_bias, usual.qkv_bias);
  visit.optional("attention_bias", attention_bias, usual.attention_bias);
  visit.optional("relative_bias", relative_bias, usual.relative_bias);
  visit.optional("qk_norm", qk_norm, usual.qk_norm);
  visit.optional("embedding_norm", embedding_norm, usual.embedding_norm);
  visit.optional("token_types", token_types, usual.token_types);
  visit.optional("global_layers", global_layers, usual.global_layers);
  visit.optional("unrotated_layers", unrotated_layers, usual.unrotated_layers);
  visit.optional("local_rotary_base", local_rotary_base, usual.local_rotary_base);
  visit.optional("rotary_dim", rotary_dim, usual.rotary_dim);
  visit.optional("score_dim", score_dim, usual.score_dim);
  visit.optional("score_cap", score_cap, usual.score_cap);
  visit.optional("logit_cap", logit_cap, usual.logit_cap);
  visit.optional("parallel_residual", parallel_residual, usual.parallel_residual);
  visit.optional("qk_norm_across_heads", qk_norm_across_heads, usual.qk_norm_across_heads);
  visit.optional("first_norm", first_norm, usual.first_norm);
  visit.optional("head_norm", config.head_norm, usual.head_norm);
  visit.optional("head_pools", config.head_pools, usual.head_pools);
  visit.optional("head", config.head, usual.head);
  visit.optional("classes", config.classes, usual.classes);
  visit.optional("class_scores", config.class_scores, usual.class_scores);
}

void each_field(EmbeddingSettings& embedding, auto& visit) {
  auto& [pooling, normalize, max_length, lower_case, prompt, query_prompt, document_prompt, pools_prompt, fault] =
      embedding;
  visit("pooling", pooling);
  visit("normalize", normalize);
  visit("max_length", max_length);
  visit("lower_case", lower_case);
  visit("prompt", prompt);
  visit("query_prompt", query_prompt);
  visit("document_prompt", document_prompt);
  visit("pools_prompt", pools_prompt);
}

void each_field(SamplingDefaults& sampling, auto& visit) {
  auto& [temperature, top_k, top_p, repetition_penalty, end_tokens, min_p, no_repeat_ngram, exports_greedy, start_token,
         max_length, min_length] = sampling;
  visit("temperature", temperature);
  visit("top_k", top_k);
  visit("top_p", top_p);
  visit("repetition_penalty", repetition_penalty);
  visit("end_tokens", end_tokens);
  visit.optional("min_p", min_p, 0.0F);
  visit.optional("no_repeat_ngram", no_repeat_ngram, 0);
  visit.optional("exports_greedy", exports_greedy, false);
  visit("start_token", start_token);
  visit.optional("max_length", max_length, 0);
  visit.optional("min_length", min_length, 0);
}

void each_field(GenerationDefaults& generation, auto& visit) {
  auto& [beam, length_penalty, max_length, max_source_length, suppressed, prefix, min_length, no_repeat_ngram,
         repetition_penalty, end_tokens, first_token, last_token, purpose] = generation;
  visit("beam", beam);
  visit("length_penalty", length_penalty);
  visit("max_length", max_length);
  visit("max_source_length", max_source_length);
  visit("suppressed", suppressed);
  visit("prefix", prefix);
  visit.optional("min_length", min_length, 0);
  visit.optional("no_repeat_ngram", no_repeat_ngram, 0);
  visit.optional("repetition_penalty", repetition_penalty, 1.0F);
  visit.optional("end_tokens", end_tokens, Tokens());
  visit("first_token", first_token);
  visit("last_token", last_token);
  visit.optional("purpose", purpose, Purpose::unknown);
}

struct FieldWriter {
  nlohmann::json section;

  void optional(const char* key, const auto& value, const auto& usual) {
    if (value != usual) (*this)(key, value);
  }

  template <class T>
  void operator()(const char* key, const T& value) {
    if constexpr (std::is_enum_v<T>) {
      section[key] = names_of(value).at(static_cast<std::size_t>(value));
    } else if constexpr (std::is_same_v<T, std::optional<Token>>) {
      if (value) section[key] = *value;
    } else if constexpr (std::is_same_v<T, float>) {
      section[key] = as_decimal(value);
    } else {
      section[key] = value;
    }
  }
};

struct FieldReader {
  JsonObject section;
  std::set<std::string> known;

  void optional(const char* key, auto& value, const auto&) {
    if (section.has(key)) (*this)(key, value);
  }

  template <class T>
  void operator()(const char* key, T& value) {
    known.insert(key);
    if constexpr (std::is_enum_v<T>) {
      const Names names = names_of(value);
      const auto name = section.get<std::string>(key);
      const auto found = std::find(names.begin(), names.end(), name);
      if (found == names.end()) throw Error(fmt::format("'{}' cannot be '{}'", key, name));
      value = static_cast<T>(found - names.begin());
    } else if constexpr (std::is_same_v<T, std::optional<Token>>) {
      if (section.has(key)) value = section.get<Token>(key);
    } else {
      value = section.get<T>(key);
    }
  }
};

template <class Fields>
nlohmann::json write_fields(Fields fields) {
  FieldWriter writer;
  each_field(fields, writer);
  return writer.section;
}

template <class Fields>
Fields read_fields(const JsonObject& section) {
  Fields fields;
  FieldReader reader{section, {}};
  each_field(fields, reader);
  for (const std::string& key : section.keys()) {
    if (!reader.known.contains(key)) throw Error(fmt::format("this version of heed knows no setting '{}'", key));
  }
  return fields;
}

}  // namespace

nlohmann::json to_json(const ModelConfig& config) { return write_fields(config); }
nlohmann::json to_json(const GenerationDefaults& generation) { return write_fields(generation); }
nlohmann::json to_json(const SamplingDefaults& sampling) { return write_fields(sampling); }
nlohmann::json to_json(const EmbeddingSettings& embedding) { return write_fields(embedding); }

EmbeddingSettings embedding_from(const JsonObject& section) { return read_fields<EmbeddingSettings>(section); }
SamplingDefaults sampling_from(const JsonObject& section) { return read_fields<SamplingDefaults>(section); }
ModelConfig model_config_from(const JsonObject& section) { return read_fields<ModelConfig>(section); }
GenerationDefaults generation_from(const JsonObject& section) { return read_fields<GenerationDefaults>(section); }

}  // namespace heed
