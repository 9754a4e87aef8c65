// The places inside a loaded model where a pass can be read, and changes to what it computes there.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include <heed/attention_maps.hpp>

namespace heed {

/// In the order in which a pass meets them. docs/models.md says what each holds.
enum class ProbePoint {
  embeddings,
  residual_pre,
  attention_input,
  queries,
  keys,
  values,
  heads,
  attention_output,
  residual_mid,
  feed_forward_input,
  feed_forward_hidden,
  feed_forward_output,
  residual_post,
};

struct ProbeSite {
  /// `cross` goes with the points from `attention_input` to `attention_output`.
  AttentionKind kind = AttentionKind::decoder;
  /// The embeddings count as layer 0's.
  int layer = 0;
  ProbePoint point = ProbePoint::residual_post;

  bool is_in_attention() const { return point >= ProbePoint::attention_input && point <= ProbePoint::attention_output; }
  bool has_heads() const { return point >= ProbePoint::queries && point <= ProbePoint::heads; }
  auto operator<=>(const ProbeSite&) const = default;
};

/// Ablation, which replaces activations, or steering, which adds to them.
struct Intervention {
  ProbeSite site;
  /// From 0. Without them it applies to all heads, and at all positions.
  std::optional<int> head{}, position{};
  /// A number for each feature of one position, head after head. Empty stands for zeros.
  std::vector<float> values{};
  bool adds = false;
};

}  // namespace heed
