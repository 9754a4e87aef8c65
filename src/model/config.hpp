// The shape of a Transformer, and the options that set the paper's model, MarianMT and T5 apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <heed/nn/options.hpp>

#include "support/token.hpp"

namespace heed {

enum class NormPlacement { pre, post };

enum class Positions {
  sinusoidal,  ///< added to the embeddings: sines in the lower half of the width, cosines in the upper
  relative,    ///< a learned bias on self-attention scores for each bucket of distances
};

struct ModelConfig {
  int source_vocabulary = 0;
  int target_vocabulary = 0;
  int encoder_layers = 4;
  int decoder_layers = 4;
  int width = 128;
  int feed_forward = 256;
  int heads = 4;
  int head_dim = 0;  ///< 0 means width / heads

  bool share_embeddings = true;  ///< one table for source and target
  bool tie_output = true;        ///< the output layer is the target's table
  bool output_bias = false;
  bool linear_bias = true;
  bool scale_embeddings = true;  ///< multiply embeddings by √width
  bool scale_scores = true;      ///< divide attention scores by √head_dim
  bool scale_output = false;     ///< divide the decoder's output by √width

  NormPlacement norm = NormPlacement::pre;  ///< with `pre`, each stack also ends in a norm
  nn::NormKind norm_kind = nn::NormKind::layer;
  float norm_epsilon = 1e-5F;
  nn::Activation activation = nn::Activation::relu;
  bool gated = false;  ///< the feed-forward layer multiplies its activation by a second projection

  Positions positions = Positions::sinusoidal;
  int relative_buckets = 32;
  int relative_max_distance = 128;

  /// The token whose embedding is the decoder's first input; without one that input is a zero vector.
  std::optional<Token> start_token;

  int head_size() const { return head_dim > 0 ? head_dim : width / heads; }
  bool operator==(const ModelConfig&) const = default;
};

/// `tiny`, `small`, `base` or `big`, without vocabulary sizes. Throws UsageError for another name.
ModelConfig preset(std::string_view name);

/// Throws UsageError if a size is out of range or the sizes do not fit together.
void validate(const ModelConfig& config);

struct ParameterShape {
  std::string name;
  std::vector<std::int64_t> shape;
};

/// What a model of this shape holds, known without building it. Matrices are `[out, in]`.
std::vector<ParameterShape> parameter_shapes(const ModelConfig& config);
std::int64_t parameter_count(const ModelConfig& config);

}  // namespace heed
