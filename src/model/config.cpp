#include "model/config.hpp"

#include <fmt/core.h>

#include <heed/error.hpp>

#include "model/stored_model.hpp"
#include "support/errors.hpp"
#include "support/limits.hpp"

namespace heed {

Predicted ModelConfig::predicted() const {
  if (family != Family::encoder) return Predicted::next_token;
  if (head == EncoderHead::masked_tokens) return Predicted::masks;
  return head == EncoderHead::token_classes ? Predicted::token_classes : Predicted::text_class;
}

std::vector<AttentionKind> attention_kinds_of(Family family) {
  if (family == Family::encoder_decoder) return {AttentionKind::encoder, AttentionKind::decoder, AttentionKind::cross};
  return {family == Family::decoder ? AttentionKind::decoder : AttentionKind::encoder};
}

ModelConfig preset(std::string_view name) {
  const auto shaped = [](int layers, int width, int feed_forward, int heads) {
    ModelConfig config;
    config.encoder_layers = config.layers = layers;
    config.width = width;
    config.feed_forward = feed_forward;
    config.heads = heads;
    return config;
  };
  if (name == "tiny") return shaped(4, 128, 256, 4);
  if (name == "small") return shaped(3, 256, 1024, 4);
  if (name == "base") return shaped(6, 512, 2048, 8);
  if (name == "big") return shaped(6, 1024, 4096, 16);
  throw UsageError(fmt::format("there is no preset '{}'; choose tiny, small, base or big", name));
}

void validate(const ModelConfig& config) {
  const bool two_sides = config.family == Family::encoder_decoder;
  if (two_sides) require_range("the size of the source vocabulary", config.source_vocabulary, 1, 4'000'000);
  require_range(two_sides ? "the size of the target vocabulary" : "the size of the vocabulary", config.vocabulary, 1,
                4'000'000);
  if (two_sides) require_range("the number of encoder layers", config.encoder_layers, 1, 256);
  require_range(two_sides ? "the number of decoder layers" : "the number of layers", config.layers, 1, 256);
  require_range("the number of token types", config.token_types, 0, 1024);
  require_range("the number of classes", config.classes, config.head > EncoderHead::masked_tokens, 1e6);
  const models::RotaryScaling& scaling = config.rotary_scaling;
  for (const float number : {scaling.factor, scaling.amplitude, scaling.low, scaling.high - scaling.low,
                             static_cast<float>(scaling.original_positions)})
    require_range("a number of the rotary scaling", number, 1e-6, 1e9);
  for (const float divisor : scaling.divisors) require_range("a divisor of the rotary scaling", divisor, 1e-6, 1e9);
  for (const float cap : {config.score_cap, config.logit_cap}) require_range("a soft cap", cap, 0, 1e9);
  require_range("the local rotary base", config.local_rotary_base, 0, 1e12);
  require_range("the size that scores are scaled by", config.score_dim, 0, 1e9);
  require_range("the width", config.width, 2, 32'768);
  require_range("the feed-forward width", config.feed_forward, 1, 262'144);
  require_range("the number of heads", config.heads, 1, 1024);
  require_range("the size of a head", config.head_dim, 0, 4096);
  require_range("the number of key-value heads", config.kv_heads, 0, config.heads);
  require_range("the attention window", config.window, 0, 1e9);
  require_range("the number of positions", config.max_positions, 1, 1e7);
  require_range("the rotary base", config.rotary_base, 1, 1e12);
  require_range("the number of position buckets", config.relative_buckets, 4, 4096);
  const int exact_distances = config.relative_buckets / 2;
  require_range("the greatest relative distance", config.relative_max_distance, exact_distances + 1, 1'000'000);
  if (config.start_token) require_range("the start token", *config.start_token, 0, config.vocabulary - 1);
  if (config.head_dim == 0 && config.width % config.heads != 0) {
    throw UsageError(fmt::format("{} heads do not divide a width of {}; choose a width that is a multiple of the heads",
                                 config.heads, config.width));
  }
  if (config.kv_heads > 0 && config.heads % config.kv_heads != 0) {
    throw UsageError(fmt::format("{} key-value heads do not divide {} heads", config.kv_heads, config.heads));
  }
  require_range("the rotated part of a head", config.rotary_dim, 0, config.head_size());
  if (scaling.kind == models::RotaryScaling::Kind::by_pair && std::ssize(scaling.divisors) != config.rotary_size() / 2)
    throw UsageError(fmt::format("the rotary scaling has {} factors for {} pairs", scaling.divisors.size(),
                                 config.rotary_size() / 2));
  if (config.positions == Positions::fairseq && (config.width < 4 || config.width % 2 != 0))
    throw UsageError("these positions need an even width from 4");
  if (config.class_scores == ClassScores::span && (config.head != EncoderHead::token_classes || config.classes != 2))
    throw UsageError("a head for answers has two classes for each token");
  if (config.positions == Positions::rotary && config.rotary_size() % 2 != 0) {
    throw UsageError(fmt::format("rotary positions need heads of an even size, not {}; change the width or the heads",
                                 config.rotary_size()));
  }
  if (two_sides && config.share_embeddings && config.source_vocabulary != config.vocabulary) {
    throw UsageError(
        fmt::format("shared embeddings need one vocabulary, but the source has {} tokens and the target {}",
                    config.source_vocabulary, config.vocabulary));
  }
  if (!(config.norm_epsilon > 0 && config.norm_epsilon < 1)) {
    throw UsageError(fmt::format("the norm's epsilon is {}, and must lie between 0 and 1", config.norm_epsilon));
  }
}

void validate(const SamplingDefaults& sampling, const ModelConfig& config) {
  require_range("the temperature", sampling.temperature, 0, limits::highest_temperature);
  require_range("top-k", sampling.top_k, 0, 1e9);
  require_range("top-p", sampling.top_p, 0, 1);
  require_range("min-p", sampling.min_p, 0, 1);
  require_range("the n-gram size", sampling.no_repeat_ngram, 0, limits::tokens);
  require_range("max_new_tokens", sampling.max_length, 0, 1e9);
  require_range("min_new_tokens", sampling.min_length, 0, 1e9);
  require_range("the start token", sampling.start_token.value_or(0), 0, config.vocabulary - 1);
  require_range("the repetition penalty", sampling.repetition_penalty, 0.01, 100);
  for (const Token token : sampling.end_tokens) require_range("an end token", token, 0, config.vocabulary - 1);
}

void validate(const GenerationDefaults& generation, const ModelConfig& config) {
  require_range("the beam", generation.beam, 1, limits::beam);
  require_range("the length penalty", generation.length_penalty, -limits::length_penalty, limits::length_penalty);
  require_range("the longest output", generation.max_length, 0, 1'000'000);
  require_range("the longest input", generation.max_source_length, 2, 1'000'000);
  require_range("the shortest output", generation.min_length, 0, limits::tokens);
  require_range("the n-gram size", generation.no_repeat_ngram, 0, limits::tokens);
  require_range("the repetition penalty", generation.repetition_penalty, 1 / limits::repetition_penalty,
                limits::repetition_penalty);
  for (const Token token : generation.end_tokens) require_range("an end token", token, 0, config.vocabulary - 1);
  for (const auto& token : {generation.first_token, generation.last_token})
    require_range("a forced token", token.value_or(0), 0, config.vocabulary - 1);
  for (const Token token : generation.suppressed) require_range("a suppressed token", token, 0, config.vocabulary - 1);
}

}  // namespace heed
