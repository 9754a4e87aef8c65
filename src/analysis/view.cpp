#include "analysis/view.hpp"

#include <optional>
#include <utility>

#include <heed/error.hpp>
#include <heed/runtime.hpp>

namespace heed::inspect {
namespace {

Grouping shown_tokens(const AttendedTokens& tokens, std::string_view sentence, const ViewOptions& options,
                      bool hide_first = false) {
  Grouping all = group(tokens, sentence, options.words ? options.word : Unit::token);
  if (!options.hide_special) return all;
  Grouping kept;
  for (std::size_t i = hide_first ? 1 : 0; i < all.groups.size(); ++i) {
    if (is_special(all.groups[i])) continue;
    kept.groups.push_back(all.groups[i]);
    kept.ranges.push_back(all.ranges[i]);
  }
  return kept;
}

Grouping shown_source(const AttentionMaps& maps, const ViewOptions& options) {
  return shown_tokens(maps.source, maps.source_text, options, maps.encoder.empty() && !maps.decoder.empty());
}

/// Half of what leaves a self-attention layer is taken to have come along the residual connection.
HeatMap with_residual(const HeatMap& weights) {
  HeatMap mixed = weights / 2;
  diagonal<Query, Key>(mixed).assign(diagonal<Query, Key>(mixed) + 0.5F);
  return mixed;
}

/// Attention to positions that have themselves attended as `below` says.
HeatMap through(const HeatMap& weights, const std::optional<HeatMap>& below) {
  if (!below) return weights;
  const Runtime runtime({.threads = 1});
  return einsum<"query via=key, via=query key -> query key">(weights, *below);
}

HeatMap mean_of_heads(const LayerAttention& layer) { return mean<Heads>(weights_of(layer)); }

HeatMap head_weights(const LayerAttention& layer, Index head, bool by_norms) {
  const Heads heads(layer.heads);
  const Key keys(layer.keys);
  const auto weights = Tensor<const float, Heads, Query, Key>::borrow(layer.weights, heads, Query(layer.queries), keys);
  if (!by_norms) return weights.at<Heads>(head).clone();
  const auto norms = Tensor<const float, Heads, Key>::borrow(layer.value_norms, heads, keys);
  return normalized(weights.at<Heads>(head) * norms.at<Heads>(head));
}

HeatMap combined_weights(const LayerAttention& layer, bool by_norms) {
  if (!by_norms) return mean_of_heads(layer);
  if (layer.contributions.empty()) throw Error("these attention maps were made without norms");
  const auto weights = weights_of(layer);
  return normalized(HeatMap::from(layer.contributions, weights.axis<Query>(), weights.axis<Key>()));
}

}  // namespace

HeatMap summed(const HeatMap& weights, const Grouping& queries, const Grouping& keys) {
  const HeatMap rows(Query(std::ssize(queries.groups)), weights.axis<Key>());
  for (Index i = 0; const auto& [first, last] : queries.ranges)
    rows.at<Query>(i++).assign(sum<Query>(slice<Query>(weights, first, last)));
  HeatMap cells(rows.axis<Query>(), Key(std::ssize(keys.groups)));
  for (Index i = 0; const auto& [first, last] : keys.ranges)
    cells.at<Key>(i++).assign(sum<Key>(slice<Key>(rows, first, last)));
  return cells;
}

Tensor<const float, Heads, Query, Key> weights_of(const LayerAttention& layer) {
  if (!std::ranges::all_of(layer.weights, [](float weight) { return std::isfinite(weight); })) {
    throw Error("the model's attention weights are not finite numbers; its training diverged or its file is damaged");
  }
  return Tensor<const float, Heads, Query, Key>::borrow(layer.weights, Heads(layer.heads), Query(layer.queries),
                                                        Key(layer.keys));
}

bool needs_layer(AttentionKind kind, std::optional<Index> shown, Weighting weighting, AttentionKind recorded,
                 int layer) {
  const bool rolls = weighting == Weighting::rollout;
  if (recorded != kind) return rolls && kind == AttentionKind::cross && recorded == AttentionKind::encoder;
  return !shown || layer == *shown || (rolls && kind != AttentionKind::cross && layer < *shown);
}

ViewAxes axes_of(const AttentionMaps& maps, AttentionKind kind, const ViewOptions& options) {
  const Grouping source = shown_source(maps, options);
  if (kind == AttentionKind::encoder || maps.target.empty()) return {source, source};
  AttendedTokens inputs{{"<s>", -1}};
  inputs.insert(inputs.end(), maps.target.begin(), maps.target.end() - 1);
  return {shown_tokens(options.shifted ? inputs : maps.target, maps.target_text, options),
          kind == AttentionKind::decoder ? shown_tokens(inputs, maps.target_text, options) : source};
}

AttentionView make_view(const AttentionMaps& maps, AttentionKind kind, const ViewOptions& options) {
  const ViewAxes axes = axes_of(maps, kind, options);
  const Grouping &queries = axes.queries, &keys = axes.keys;
  const bool of_target = kind != AttentionKind::encoder && !maps.target.empty();

  // A head's rollout is its own step on top of the whole layers below, so the mean of the heads is the usual rollout.
  const bool rolls = options.weighting == Weighting::rollout;
  const bool has_residual = rolls && kind != AttentionKind::cross;
  std::optional<HeatMap> below;
  if (rolls && kind == AttentionKind::cross) {
    for (const LayerAttention& layer : maps.encoder) below = through(with_residual(mean_of_heads(layer)), below);
  }
  const auto rolled = [&](const HeatMap& x) { return through(has_residual ? with_residual(x) : x, below); };
  const auto shown = [&](const HeatMap& x) {
    return options.words || options.hide_special ? normalized(summed(x, queries, keys)) : x;
  };

  const auto is_recorded = [](const LayerAttention& layer) { return layer.heads > 0; };
  const auto first = std::ranges::find_if(maps.layers(kind), is_recorded);
  const std::span layers(first, std::find_if_not(first, maps.layers(kind).end(), is_recorded));
  const Layer depth(std::ssize(layers));
  const Heads heads(options.combined_only ? 0 : layers.front().heads);
  const Query rows(std::ssize(queries.groups));
  const Key columns(std::ssize(keys.groups));
  AttentionView view{kind,
                     options,
                     queries.groups,
                     keys.groups,
                     Tensor<float, Layer, Heads, Query, Key>(depth, heads, rows, columns),
                     Tensor<float, Layer, Query, Key>(depth, rows, columns),
                     first - maps.layers(kind).begin(),
                     has_one_stack(maps),
                     of_target ? maps.target_text : maps.source_text,
                     of_target && kind == AttentionKind::decoder ? maps.target_text : maps.source_text};
  const bool by_norms = options.weighting == Weighting::norm;
  for (Index layer = 0; layer < depth.size(); ++layer) {
    const HeatMap combined = rolled(combined_weights(layers[layer], by_norms));
    view.combined.at<Layer>(layer).assign(shown(combined));
    for (Index head = 0; head < heads.size(); ++head)
      view.heads.at<Layer, Heads>(layer, head).assign(shown(rolled(head_weights(layers[layer], head, by_norms))));
    if (has_residual) below = combined;
  }
  const bool is_gradient = options.weighting == Weighting::gradient;
  if (is_gradient) {
    const HeatMap products = signed_gradients(maps, options);
    view.combined.at<Layer>(0).assign(products / maximum(sum<Key>(abs(products)), 1e-30F));
    if (heads.size() > 0) view.heads.at<Layer>(0).assign(view.combined.at<Layer>(0));
  }
  // Softmax leaves no key with exactly 0 in all heads, unless the causal mask or a window hides it.
  const bool may_hide = is_gradient ? view.one_stack : kind != AttentionKind::cross;
  view.is_masked = view.combined == 0.0F && any<Key>(view.combined != 0.0F) && may_hide;
  return view;
}

AttentionMaps gradient_maps(AttentionMaps described, const HeatMap& products, bool one_stack) {
  described.cross = {{1,
                      described.target.size(),
                      described.source.size(),
                      normalized(abs(products)).to_vector(),
                      {},
                      products.to_vector()}};
  described.encoder = described.decoder = std::vector<LayerAttention>(one_stack ? 0 : 1);
  return described;
}

HeatMap signed_gradients(const AttentionMaps& maps, const ViewOptions& options) {
  const LayerAttention& layer = maps.cross.at(0);
  return summed(HeatMap::from(layer.contributions, Query(layer.queries), Key(layer.keys)),
                shown_tokens(maps.target, maps.target_text, options), shown_source(maps, options));
}

AttendedTokens listed(const AttentionMaps& maps, bool target, const ViewOptions& options) {
  Grouping shown = target ? shown_tokens(maps.target, maps.target_text, options) : shown_source(maps, options);
  for (std::size_t i = 0; !options.words && i < shown.groups.size(); ++i)
    shown.groups[i].text = (target ? maps.target : maps.source)[shown.ranges[i].first].text;
  return shown.groups;
}

}  // namespace heed::inspect
