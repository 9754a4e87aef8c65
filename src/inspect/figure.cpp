#include "inspect/figure.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <heed/error.hpp>

namespace heed {
namespace {

using How = Pick::How;

void check_range(const Pick& pick, std::size_t count, std::string_view what, AttentionKind kind) {
  if (pick.how != How::one || pick.index < count) return;
  throw UsageError(fmt::format("there is no {0} {1}: this model's {2} attention has {0}s 0 to {3}", what, pick.index,
                               name_of(kind), count - 1));
}

/// The single picks that `pick` stands for, when it is open or asks for each.
std::vector<Pick> spelled_out(const Pick& pick, std::size_t count) {
  if (pick.how == How::one || pick.how == How::mean) return {pick};
  std::vector<Pick> picks;
  for (std::size_t index = 0; index < count; ++index) picks.push_back({How::one, index});
  return picks;
}

const Matrix& map_in(const StackLayer& layer, const Pick& head) {
  return head.how == How::one ? layer.heads[head.index] : layer.together;
}

Panel panel_of(const Stack& stack, const Pick& layer, const Pick& head) {
  if (layer.how == How::mean) return {"mean of all layers and heads", "mean", mean_of_layers(stack)};
  const Matrix& map = map_in(stack.layers[layer.index], head);
  if (head.how == How::mean) {
    return {fmt::format("layer {}, {}", layer.index, wording_of(stack).all_heads), fmt::format("L{}", layer.index),
            map};
  }
  return {fmt::format("layer {}, head {}", layer.index, head.index), fmt::format("L{} H{}", layer.index, head.index),
          map};
}

std::string subtitle_of(const Figure& figure, const Stack& stack, const Selection& settled) {
  if (figure.is_single()) return figure.rows.front().front().name;
  if (settled.layer.how == How::one) return fmt::format("every head of layer {}", settled.layer.index);
  if (settled.head.how == How::one) return fmt::format("head {} of every layer", settled.head.index);
  return settled.head.how == How::each ? "every layer and head"
                                       : fmt::format("every layer, {}", wording_of(stack).all_heads);
}

}  // namespace

double information_of(const Matrix& map, const Labels& queries, const Labels& keys) {
  Matrix joint = map;
  for (std::size_t query = 0; query < map.rows; ++query) {
    for (std::size_t key = 0; key < map.columns; ++key) {
      if (is_special(queries[query]) || is_special(keys[key])) joint.at(query, key) = 0;
    }
  }
  const double total = std::accumulate(joint.values.begin(), joint.values.end(), 0.0);
  if (total <= 0) return 0;
  std::vector<float> by_query(map.rows);
  std::vector<float> by_key(map.columns);
  for (std::size_t query = 0; query < map.rows; ++query) {
    for (std::size_t key = 0; key < map.columns; ++key) {
      float& share = joint.at(query, key);
      share = static_cast<float>(share / total);
      by_query[query] += share;
      by_key[key] += share;
    }
  }
  const double shared_bits = entropy_of(by_query) + entropy_of(by_key) - entropy_of(joint.values);
  return shared_bits * total / static_cast<double>(map.rows);
}

void check_selection(const Selection& selection, AttentionKind kind, std::size_t layers, std::size_t heads) {
  check_range(selection.layer, layers, "layer", kind);
  check_range(selection.head, heads, "head", kind);
}

Selection settle(const Stack& stack, Selection selection) {
  const std::size_t heads = stack.layers.front().heads.size();
  check_selection(selection, stack.kind, stack.layers.size(), heads);
  if (selection.layer.how != How::automatic) {
    if (selection.head.how == How::automatic) selection.head.how = How::mean;
    return selection;
  }
  const bool shows_each_head = selection.head.how == How::each;
  const std::vector<Pick> candidates = spelled_out(shows_each_head ? Pick{How::mean} : selection.head, heads);
  double most = -1;
  const std::vector<Pick> layers = spelled_out({}, stack.layers.size());
  // Low cross-attention tends to follow the decoder's input, and would look one row late however sharp it is.
  for (const Pick& layer : std::span(layers).subspan(stack.kind == AttentionKind::cross ? layers.size() / 2 : 0)) {
    for (const Pick& head : candidates) {
      const double bits = information_of(map_in(stack.layers[layer.index], head), stack.queries, stack.keys);
      if (bits <= most) continue;
      most = bits;
      selection = {layer, shows_each_head ? selection.head : head};
    }
  }
  return selection;
}

Wording wording_of(const Stack& stack) {
  const std::string_view unit = stack.reading.words ? "word" : "token";
  Wording wording{"Cross-attention", fmt::format("target {} being predicted", unit),
                  fmt::format("source {} attended to", unit), "weight", "mean of heads"};
  if (stack.kind == AttentionKind::encoder) {
    wording.title = "Encoder self-attention";
    wording.queries = fmt::format("source {} attending", unit);
  } else if (stack.kind == AttentionKind::decoder) {
    wording.title = "Decoder self-attention";
    wording.keys = fmt::format("earlier target {} attended to", unit);
  }
  if (stack.reading.weighting == Weighting::norm) {
    wording.measure = "weight × norm";
    wording.all_heads = "heads together";
  } else if (stack.reading.weighting == Weighting::rollout) {
    wording.measure = "rollout";
  }
  if (stack.reading.hide_special) wording.measure += ", special tokens hidden";
  return wording;
}

Figure make_figure(const Stack& stack, const Selection& selection) {
  const Selection settled = settle(stack, selection);
  const bool shows_each_head = settled.head.how == How::each;
  const std::vector<Pick> heads = spelled_out(settled.head, stack.layers.front().heads.size());
  Figure figure{wording_of(stack), {}, stack.queries, stack.keys, {}};
  float largest = 0;
  for (const Pick& layer : spelled_out(settled.layer, stack.layers.size())) {
    if (shows_each_head || figure.rows.empty()) figure.rows.emplace_back();
    for (const Pick& head : heads) {
      const Panel& panel = figure.rows.back().emplace_back(panel_of(stack, layer, head));
      for (const float value : panel.map.values) largest = std::max(largest, value);
    }
  }
  figure.top = std::clamp(std::ceil(largest * 10) / 10, 0.1F, 1.0F);
  figure.subtitle = subtitle_of(figure, stack, settled);
  return figure;
}

}  // namespace heed
