// The shape of a Transformer, and the options that set published architectures apart.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <heed/nn/options.hpp>

namespace heed::models {

enum class NormPlacement {
  pre,       ///< before each layer, and at the end of a stack
  post,      ///< after each residual sum
  output,    ///< on each layer's output before the sum, and at the end of a stack, as in OLMo 2
  sandwich,  ///< `pre` and `output` together, as in Gemma 2
};

enum class Positions {
  sinusoidal,  ///< added to the embeddings: sines in the lower half of the width, cosines in the upper
  relative,    ///< a learned bias on self-attention scores for each bucket of distances
  learned,     ///< a table of `max_positions` rows, added to the embeddings
  rotary,      ///< queries and keys are turned by their position
  fairseq,     ///< sinusoidal, but from position 2 on, and down to a frequency of just 1 / 10,000, as in M2M100
};

/// How rotary positions are stretched over a longer context than a model first had.
struct RotaryScaling {
  enum class Kind {
    none,
    linear,   ///< all frequencies are divided by `factor`
    llama3,   ///< those that turn fewer than `low` times in `original_positions` are; over `high` times, none is
    yarn,     ///< likewise, but blended by the number of the pair (Peng et al. 2023)
    by_pair,  ///< each frequency is divided by its own number in `divisors`
  };
  Kind kind = Kind::none;
  float factor = 1, low = 1, high = 4;
  int original_positions = 8192;
  float amplitude = 1;  ///< multiplies queries and keys
  std::vector<float> divisors{};

  bool operator==(const RotaryScaling&) const = default;
};

/// Set members by name. Later releases add others, with defaults that change nothing.
struct Config {
  int vocabulary = 0;
  int layers = 4;
  int width = 128;
  int feed_forward = 256;
  int heads = 4;
  int head_dim = 0;  ///< 0 means width / heads
  int kv_heads = 0;  ///< heads of keys and values; 0 means as many as `heads`
  int window = 0;    ///< self-attention sees keys that are fewer positions away than this; 0 means all

  Positions positions = Positions::sinusoidal;
  int max_positions = 1024;
  float rotary_base = 10'000;
  RotaryScaling rotary_scaling{};
  int relative_buckets = 32;
  int relative_max_distance = 128;

  NormPlacement norm = NormPlacement::pre;
  nn::NormKind norm_kind = nn::NormKind::layer;
  float norm_epsilon = 1e-5F;
  nn::Activation activation = nn::Activation::relu;
  bool gated = false;  ///< the feed-forward layer multiplies its activation by a second projection
  bool linear_bias = true;
  bool qkv_bias = false;        ///< queries, keys and values have a bias even if the other linear maps have none
  bool qk_norm = false;         ///< RMS norm on each head's queries and keys
  bool embedding_norm = false;  ///< a norm on the sum of embeddings and positions
  int token_types = 0;          ///< rows of an encoder's table that tells the texts of a pair apart

  bool tie_output = true;  ///< the output layer is the embedding's table
  bool output_bias = false;
  bool scale_embeddings = true;  ///< multiply embeddings by √width
  bool scale_scores = true;      ///< divide attention scores by √head_dim
  bool scale_output = false;     ///< divide a decoder's states by √width

  // For an encoder-decoder, where `vocabulary` and `layers` are the decoder's.
  int source_vocabulary = 0;     ///< 0 means `vocabulary`
  int encoder_layers = 0;        ///< 0 means `layers`
  bool share_embeddings = true;  ///< one table for source and target
  /// The token whose embedding is the decoder's first input; without one that input is a zero vector.
  std::optional<std::int32_t> start_token{};

  bool attention_bias = false;  ///< all of attention's linear maps have a bias even if the feed-forward ones have none
  bool relative_bias = false;   ///< attention has the bias of `relative` beside positions of another kind

  std::vector<int> global_layers{};     ///< those that see all keys, whatever `window` says
  std::vector<int> unrotated_layers{};  ///< those that have no rotary positions
  float local_rotary_base = 0;          ///< if not 0, the layers with a window have this base, and no scaling
  int rotary_dim = 0;                   ///< just so many of a head's first features are turned; 0 means all
  int score_dim = 0;                    ///< `scale_scores` divides by the root of this; 0 means the size of a head
  float score_cap = 0, logit_cap = 0;   ///< if not 0, x becomes cap × tanh(x / cap)
  bool parallel_residual = false;       ///< the feed-forward layer reads what attention reads, as in GPT-NeoX
  bool qk_norm_across_heads = false;    ///< `qk_norm` takes all heads together
  bool first_norm = true;               ///< the first block has a norm before its attention

  bool norms_inputs() const { return norm == NormPlacement::pre || norm == NormPlacement::sandwich; }
  bool norms_outputs() const { return norm == NormPlacement::output || norm == NormPlacement::sandwich; }
  int rotary_size() const { return rotary_dim > 0 ? rotary_dim : head_size(); }
  int head_size() const { return head_dim > 0 || heads == 0 ? head_dim : width / heads; }
  int key_heads() const { return kv_heads > 0 ? kv_heads : heads; }
  bool operator==(const Config&) const = default;
};

}  // namespace heed::models
