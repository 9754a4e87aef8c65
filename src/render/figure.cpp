#include "render/figure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace heed::inspect {
namespace {

Panel panel_of(const AttentionView& view, const Pick& layer, const Pick& head) {
  const auto is_masked =
      layer.how == How::mean ? all<Layer>(view.is_masked) : view.is_masked.at<Layer>(layer.index - view.first_layer);
  const HeatMap weights = where(is_masked, masked_weight, selected(view, layer, head));
  if (layer.how == How::mean) return {"mean of all layers and heads", "mean", weights};
  if (head.how == How::mean) {
    return {fmt::format("layer {}, {}", layer.index, wording_of(view).all_heads), fmt::format("L{}", layer.index),
            weights};
  }
  return {fmt::format("layer {}, head {}", layer.index, head.index), fmt::format("L{} H{}", layer.index, head.index),
          weights};
}

std::string subtitle_of(const Figure& figure, const AttentionView& view, const HeadSelection& resolved) {
  if (view.options.weighting == Weighting::gradient) return "by token";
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
  } else if (view.options.weighting == Weighting::gradient) {
    wording = {"Gradient × input", fmt::format("output {}", unit), fmt::format("input {}", unit),
               "signed share of the row", ""};
  }
  if (view.is_difference) wording.measure = "change in " + wording.measure;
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
      if (panel.weights.size() == 0) continue;
      largest = std::max(largest, max(where(panel.weights == masked_weight, 0.0F, abs(panel.weights))).item());
      figure.has_masked |= min(panel.weights).item() == masked_weight;
    }
  }
  const float steps = view.is_difference && largest < 0.1F ? 100 : 10;
  figure.top = std::clamp(std::ceil(largest * steps) / steps, 1 / steps, 1.0F);
  figure.is_signed = view.is_signed();
  figure.subtitle = subtitle_of(figure, view, resolved);
  return figure;
}

Figure make_figure(const AttentionView& view, const HeadRanking& ranking) {
  Figure figure = make_figure(view, ranking.best());
  figure.marked = {ranking.queries, ranking.keys};
  return figure;
}

void Grid::add(const HeadId& id, double value) {
  if (id.layer == 0) columns.push_back(std::to_string(id.head));
  if (id.layer == std::ssize(values)) rows.push_back(std::to_string(id.layer));
  values.resize(rows.size());
  values[id.layer].push_back(value);
}

bool Grid::is_signed() const {
  return std::ranges::any_of(values, [](const auto& row) { return std::ranges::min(row) < 0; });
}

double Grid::largest() const {
  double most = 1e-9;
  for (const std::vector<double>& row : values) {
    for (const double value : row) most = std::max(most, std::abs(value));
  }
  return most;
}

std::string Grid::written(double value) const {
  if (std::abs(value) < std::max(0.005, largest() / 20)) return "";
  if (std::abs(value) >= 0.995) return fmt::format("{:.{}f}", value, std::abs(value) < 9.95 ? 1 : 0);
  return fmt::format("{:.2f}", value).erase(value < 0 ? 1 : 0, 1);
}

}  // namespace heed::inspect
