// One kind of attention for one text or sentence pair, as a tensor, weighted and grouped as the user asked.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <heed/attention_maps.hpp>
#include <heed/tensor.hpp>

#include "analysis/tokens.hpp"
#include "support/attention_names.hpp"

namespace heed::inspect {

using axes::Heads, axes::Query, axes::Key;
using Layer = Axis<"layer">;

using HeatMap = Tensor<float, Query, Key>;

inline bool has_one_stack(const AttentionMaps& maps) { return maps.encoder.empty() || maps.decoder.empty(); }

/// 1 for each token of a word, and 0 for each special one.
template <class Along>
Tensor<float, Along> word_mask(const AttendedTokens& tokens) {
  std::vector<float> mask(tokens.size());
  std::ranges::transform(tokens, mask.begin(), std::not_fn(is_special));
  return Tensor<float, Along>::from(mask, Along(std::ssize(tokens)));
}

/// In bits, along the given axes or all.
template <class... Along>
auto entropy(const AnyTensor auto& probabilities) {
  return sum<Along...>(map(probabilities, [](float p) -> double { return p > 0 ? -p * std::log2(p) : 0; }));
}

/// Scaled to sum to 1 over the keys. A row of zeros stays as it is.
auto normalized(const HasAxes<Key> auto& weights) {
  const auto precise = cast<double>(weights);
  const auto total = sum<Key>(precise);
  return cast<float>(precise / where(total > 0, total, 1));
}

/// A view of the layer's weights. Throws Error unless they are finite.
Tensor<const float, Heads, Query, Key> weights_of(const LayerAttention& layer);

enum class Weighting {
  raw,      ///< the weights that the model used
  norm,     ///< times the length of what each key contributes (Kobayashi et al. 2020); the maps must hold norms
  rollout,  ///< traced through the layers below, down to the input tokens (Abnar and Zuidema 2020)
  /// The maps are those of `gradient_maps`: no attention, but each token's share of gradient × input.
  gradient,
};

inline constexpr std::array<std::string_view, 4> weighting_names{"raw", "norm", "rollout", "gradient"};

struct ViewOptions {
  Weighting weighting = Weighting::raw;
  /// Adds up the keys of each word and averages its queries.
  bool words = false;
  /// Leaves out special tokens, a prefix and a language model's first token, and shares their weight among the other
  /// keys.
  bool hide_special = false;
  /// Gives a target token the step at which it is the decoder's input, not the step that predicts it.
  bool shifted = false;
  /// Leaves `heads` without any.
  bool combined_only = false;
  /// What `words` merges into.
  Unit word = Unit::word;
};

/// Each row sums to 1, but for a row with no key left to look at, which is all zeros. Gradients keep their sign, and
/// their sizes sum to 1.
struct AttentionView {
  AttentionKind kind;
  ViewOptions options;
  AttendedTokens queries;  ///< as typed
  AttendedTokens keys;
  Tensor<float, Layer, Heads, Query, Key> heads;
  /// The mean of the heads; under `Weighting::norm`, the length of their sum.
  Tensor<float, Layer, Query, Key> combined;
  /// Both hold the layers that were recorded, which are neighbours, from this one on.
  Index first_layer = 0;
  bool one_stack = false;
  std::string query_text{}, key_text{};
  /// Where a query cannot see a key.
  Tensor<bool, Layer, Query, Key> is_masked{};
  /// It holds changes in the weights, and not weights.
  bool is_difference = false;

  bool is_signed() const { return is_difference || options.weighting == Weighting::gradient; }

  /// A language model's heads rest on the first token, special or not.
  bool rests_on_first() const { return one_stack && kind == AttentionKind::decoder && !options.hide_special; }
};

/// Whether a view of `kind` needs the maps of this layer to show the layer `shown`, or with none all.
bool needs_layer(AttentionKind kind, std::optional<Index> shown, Weighting weighting, AttentionKind recorded,
                 int layer);

struct ViewAxes {
  Grouping queries, keys;
};

/// The sum over each group of queries and each group of keys.
HeatMap summed(const HeatMap& weights, const Grouping& queries, const Grouping& keys);

ViewAxes axes_of(const AttentionMaps& maps, AttentionKind kind, const ViewOptions& options);
AttentionView make_view(const AttentionMaps& maps, AttentionKind kind, const ViewOptions& options);

/// `described`, whose target lists the outputs, with one map of cross-attention: the sizes of the products, scaled to
/// sum to 1 for each output. The products themselves are its `contributions`.
AttentionMaps gradient_maps(AttentionMaps described, const HeatMap& products, bool one_stack);
/// Those products, added up within words if the options say so.
HeatMap signed_gradients(const AttentionMaps& maps, const ViewOptions& options);

/// The source or the target as a view with these options lists it, but with single tokens as the tokenizer spells them.
AttendedTokens listed(const AttentionMaps& maps, bool target, const ViewOptions& options);

}  // namespace heed::inspect
