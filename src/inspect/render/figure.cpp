#include "inspect/render/figure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace heed::inspect {
namespace {

Panel panel_of(const AttentionView& view, const Pick& layer, const Pick& head) {
  const HeatMap weights = selected(view, layer, head);
  if (layer.how == How::mean) return {"mean of all layers and heads", "mean", weights};
  if (head.how == How::mean) {
    return {fmt::format("layer {}, {}", layer.index, wording_of(view).all_heads), fmt::format("L{}", layer.index),
            weights};
  }
  return {fmt::format("layer {}, head {}", layer.index, head.index), fmt::format("L{} H{}", layer.index, head.index),
          weights};
}

std::string subtitle_of(const Figure& figure, const AttentionView& view, const HeadSelection& resolved) {
  if (figure.is_single()) return figure.rows.front().front().name;
  if (resolved.layer.how == How::one) return fmt::format("every head of layer {}", resolved.layer.index);
  if (resolved.head.how == How::one) return fmt::format("head {} of every layer", resolved.head.index);
  return resolved.head.how == How::each ? "every layer and head"
                                        : fmt::format("every layer, {}", wording_of(view).all_heads);
}

}  // namespace

Wording wording_of(const AttentionView& view) {
  const std::string_view unit = view.options.words ? "word" : "token";
  Wording wording{"Cross-attention", fmt::format("target {} being predicted", unit),
                  fmt::format("source {} attended to", unit), "weight", "mean of heads"};
  if (view.one_stack) {
    wording.title = "Self-attention";
    wording.queries = fmt::format("{} attending", unit);
    wording.keys = fmt::format("{} attended to", unit);
  } else if (view.kind == AttentionKind::encoder) {
    wording.title = "Encoder self-attention";
    wording.queries = fmt::format("source {} attending", unit);
  } else if (view.kind == AttentionKind::decoder) {
    wording.title = "Decoder self-attention";
    wording.keys = fmt::format("earlier target {} attended to", unit);
  }
  if (view.options.weighting == Weighting::norm) {
    wording.measure = "weight × norm";
    wording.all_heads = "heads together";
  } else if (view.options.weighting == Weighting::rollout) {
    wording.measure = "rollout";
  }
  const bool hides_first = view.one_stack && view.kind == AttentionKind::decoder;
  if (view.options.hide_special) wording.measure += hides_first ? ", first token hidden" : ", special tokens hidden";
  return wording;
}

Figure make_figure(const AttentionView& view, const HeadSelection& selection) {
  const HeadSelection resolved = resolve(view, selection);
  const bool shows_each_head = resolved.head.how == How::each;
  const std::vector<Pick> heads = expanded(resolved.head, view.heads.size<Heads>());
  Figure figure{wording_of(view), {}, view.queries, view.keys, {}};
  figure.rests_on_first = view.rests_on_first();
  float largest = 0;
  for (const Pick& layer : expanded(resolved.layer, view.heads.size<Layer>())) {
    if (shows_each_head || figure.rows.empty()) figure.rows.emplace_back();
    for (const Pick& head : heads) {
      const Panel& panel = figure.rows.back().emplace_back(panel_of(view, layer, head));
      if (panel.weights.size() > 0) largest = std::max(largest, max(panel.weights).item());
    }
  }
  figure.top = std::clamp(std::ceil(largest * 10) / 10, 0.1F, 1.0F);
  figure.subtitle = subtitle_of(figure, view, resolved);
  return figure;
}

}  // namespace heed::inspect
