// What flows through a stack of blocks, and the conditions of one pass.
#pragma once

#include <map>

#include <heed/nn.hpp>

namespace heed::models {

template <class Along, class T = float>
using States = Var<T, axes::Batch, Along, axes::Model>;
template <class Along>
using TokenIds = Tensor<std::int32_t, axes::Batch, Along>;
/// False for padding.
template <class Along>
using Mask = Tensor<const bool, axes::Batch, Along>;

/// What cross-attention reads: an encoder's output.
template <class Along, class T = float>
struct Encoded {
  States<Along, T> states;
  std::optional<Mask<Along>> mask{};
  const nn::Sequences* sequences = nullptr;
};

/// A probe point. It is called with a value as the pass reaches it, and may keep the value or assign another.
template <class X>
using Probe = std::function<void(X&)>;

template <class Along, class T = float>
struct AttentionProbes {
  /// Multiplies each head's output; 0 switches a head off.
  std::optional<Tensor<const T, axes::Heads>> head_scale{};
  /// If there is one, it receives the weights.
  std::optional<nn::AttentionRecord<T>> record{};
  /// Each head's output, before the heads are merged.
  Probe<nn::PerHead<T, axes::Query>> heads{};
  /// What the layer adds to the residual stream.
  Probe<States<Along, T>> output{};
  /// What the layer reads, before its norm. Changing it leaves the residual stream as it is.
  Probe<States<Along, T>> input{};
  /// The projections, before any norm or position.
  Probe<nn::PerHead<T, axes::Seq>> queries{}, keys{}, values{};
};

template <class Along, class T = float>
struct BlockProbes {
  Probe<States<Along, T>> residual_pre{};
  AttentionProbes<Along, T> self_attention{}, cross_attention{};
  Probe<States<Along, T>> residual_mid{};
  /// After the activation and any gate.
  Probe<Var<T, axes::Batch, Along, axes::Hidden>> feed_forward_hidden{};
  Probe<States<Along, T>> feed_forward_output{};
  Probe<States<Along, T>> residual_post{};
  /// As the `input` of attention.
  Probe<States<Along, T>> feed_forward_input{};
  /// Unlike a probe, it may drop positions that no longer matter. It is called as soon after attention as can be.
  std::function<void(States<Along, T>&)> narrow{};
};

/// By layer, from 0.
template <class Along, class T = float>
using Probes = std::map<int, BlockProbes<Along, T>>;

/// What a causal stack keeps of the positions that it has seen, so that it can go on from them.
template <class T = float>
struct Cache {
  struct Layer {
    nn::KeyValueCache<T> self, cross;
  };
  std::vector<Layer> layers;

  Index length() const { return layers.empty() ? 0 : layers.front().self.length(); }

  /// Forgets the positions from `length` on.
  void truncate(Index length) {
    for (Layer& layer : layers) layer.self.truncate(length);
  }

  /// The new row `i` continues the old row `parents[i]`.
  void reorder(std::span<const int> parents) {
    for (Layer& layer : layers) {
      layer.self.reorder(parents);
      layer.cross.reorder(parents);
    }
  }
};

template <class Along, class T = float>
struct Pass {
  /// A causal stack needs none for padding that comes last.
  std::optional<Mask<Along>> mask{};
  /// For documents that are packed into one row: a position sees those with its own number.
  std::optional<Tensor<const std::int32_t, axes::Batch, Along>> documents{};
  /// On the stack's input and on what each layer adds.
  nn::Dropout* dropout = nullptr;
  /// On the weights of attention.
  nn::Dropout* attention_dropout = nullptr;
  /// The input then holds just the positions that follow those in the cache.
  Cache<T>* cache = nullptr;
  Probes<Along, T>* probes = nullptr;
  /// The row of each token in a table of learned positions, for rows whose padding comes first.
  std::optional<TokenIds<Along>> positions{};
  /// For an encoder that has `token_types`. The default is 0.
  std::optional<TokenIds<Along>> token_types{};
  /// The stack's input, before it is scaled and gets its positions.
  Probe<States<Along, T>> embeddings{};
  /// If set, the pass skips the blocks below `first_layer`, which takes these states in place of theirs.
  std::optional<States<Along, T>> residual{};
  int first_layer = 0;
  /// For a packed batch: one row that holds these sequences end to end. Each has the positions, the attention and the
  /// dropout that it would have in a row of its own.
  const nn::Sequences* sequences = nullptr;

  /// The position of the input's first token.
  Index first() const { return cache != nullptr ? cache->length() : 0; }
};

}  // namespace heed::models
