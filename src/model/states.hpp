// What flows through the Transformer, and the conditions of one pass.
#pragma once

#include <map>

#include <heed/attention_maps.hpp>
#include <heed/nn.hpp>

#include "support/token.hpp"

namespace heed::model {

using namespace axes;
using Scope = nn::Scope<float>;

template <class Along>
using States = Var<float, Batch, Along, Model>;
template <class Along>
using TokenIds = Tensor<Token, Batch, Along>;
/// False for padding.
template <class Along>
using Mask = Tensor<const bool, Batch, Along>;
using ScoreBias = std::optional<Var<float, Heads, Query, Key>>;

/// The encoder's output.
struct Memory {
  States<Source> states;
  Mask<Source> mask;
};

/// A hold on one attention layer, for those who study the model.
struct Probe {
  std::optional<Tensor<float, Heads>> head_scale{};
  std::optional<nn::AttentionRecord<float>> record{};
};

struct Pass {
  nn::Dropout dropout{};
  std::map<std::pair<AttentionKind, int>, Probe> probes{};

  /// `options`, with what the layer's probe asks for.
  template <class Keys>
  nn::AttentionOptions<Keys> probed(AttentionKind kind, int layer, nn::AttentionOptions<Keys> options) {
    if (const auto found = probes.find({kind, layer}); found != probes.end()) {
      options.head_scale = found->second.head_scale;
      if (found->second.record) options.record = &*found->second.record;
    }
    return options;
  }
};

/// What the decoder keeps of the positions that it has seen, so that it can go on from them.
struct DecoderCache {
  struct Layer {
    nn::KeyValueCache<float> self, cross;
  };
  std::vector<Layer> layers;

  Index length() const { return layers.empty() ? 0 : layers.front().self.length(); }

  /// The new row `i` continues the old row `parents[i]`.
  void reorder(std::span<const int> parents) {
    for (Layer& layer : layers) {
      layer.self.reorder(parents);
      layer.cross.reorder(parents);
    }
  }
};

}  // namespace heed::model
