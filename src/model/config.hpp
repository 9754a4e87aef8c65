// The shapes of model that the tool accepts.
#pragma once

#include <string_view>
#include <vector>

#include <heed/attention_maps.hpp>
#include <heed/models/config.hpp>

namespace heed {

using models::NormPlacement;
using models::Positions;

enum class Family { encoder_decoder, decoder, encoder };

/// What an encoder predicts from its states.
enum class EncoderHead {
  none,
  masked_tokens,  ///< a dense layer, the activation and a norm, then the output layer
  text_class,     ///< a dense layer and tanh on the first position, then a linear map
  text_class_relu,
  token_classes,  ///< a linear map
};

/// How a classifier's logits become its scores, as in the pipeline of `transformers`.
enum class ClassScores {
  softmax,
  sigmoid,  ///< for several labels at once, or a single logit such as a reranker's
  raw,      ///< for regression
  span,     ///< a token's two logits are those of an answer's start and end
};

/// How the states of a text's tokens become its embedding, as in sentence-transformers.
enum class Pooling {
  mean,
  cls,
  last_token,
  weighted_mean,  ///< by position, from 1
  mean_sqrt_length,
};

/// What a model's predictions are of.
enum class Predicted { next_token, masks, text_class, token_classes };

/// For an encoder-decoder, heed's own code always sets `source_vocabulary` and `encoder_layers`.
struct ModelConfig : models::Config {
  Family family = Family::encoder_decoder;
  EncoderHead head = EncoderHead::none;
  int classes = 0;
  ClassScores class_scores = ClassScores::softmax;

  /// Every head has a dense layer without a bias, the activation and a norm, as ModernBERT's do.
  bool head_norm = false;
  /// A text's class comes from the mean of its states, and not from the first.
  bool head_pools = false;

  bool classifies_texts() const { return head == EncoderHead::text_class || head == EncoderHead::text_class_relu; }
  bool has_head_dense() const { return head != EncoderHead::none && (head_norm || head != EncoderHead::token_classes); }
  bool has_head_norm() const { return has_head_dense() && (head_norm || head == EncoderHead::masked_tokens); }
  Predicted predicted() const;
  /// Of a long text. Published models that answer questions were trained on no more than 384 tokens.
  int window_tokens() const { return class_scores == ClassScores::span && max_positions > 384 ? 384 : max_positions; }
  bool has_several_labels() const { return class_scores == ClassScores::sigmoid && classes > 1; }
  bool operator==(const ModelConfig&) const = default;
};

/// The kinds of attention that a family has. Cross-attention comes last.
std::vector<AttentionKind> attention_kinds_of(Family family);

/// `tiny`, `small`, `base` or `big`, without vocabulary sizes. Throws UsageError for another name.
ModelConfig preset(std::string_view name);

/// Throws UsageError if a size is out of range or the sizes do not fit together.
void validate(const ModelConfig& config);

}  // namespace heed
