// Where a pass through a model of any family can be watched and changed. All stacks lie along one axis here.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include <heed/attention_maps.hpp>
#include <heed/autograd.hpp>

namespace heed::inference {

using axes::Batch, axes::HeadDim, axes::Heads, axes::Model, axes::Query, axes::Seq, axes::Vocab;

using States = Var<float, Batch, Seq, Model>;
using HeadOutputs = Var<float, Batch, Heads, Query, HeadDim>;

/// Cross-attention lies in the decoder's stack.
constexpr AttentionKind stack_of(AttentionKind kind) {
  return kind == AttentionKind::cross ? AttentionKind::decoder : kind;
}

/// An attention layer, or with the kind of a stack a block.
struct Place {
  AttentionKind kind = AttentionKind::decoder;
  int layer = 0;

  auto operator<=>(const Place&) const = default;
};

/// As in `models::Pass` and `models::BlockProbes`. The embeddings count as layer 0's.
enum class Point { embeddings, residual_pre, residual_mid, feed_forward_output, residual_post };

struct Probes {
  /// Heads that are switched off.
  std::vector<HeadId> ablated{};
  /// Each is called as the pass reaches it, and may keep the value or assign another.
  std::map<std::pair<Place, Point>, std::function<void(States&)>> states{};
  std::map<Place, std::function<void(HeadOutputs&)>> heads{};
  /// Each receives the attention of the first row, with or without its norms.
  std::map<Place, LayerAttention*> maps{};
  bool norms = false;
  /// A stack skips the blocks below this one, which takes these states in place of theirs.
  std::map<Place, States> starts{};
};

}  // namespace heed::inference
