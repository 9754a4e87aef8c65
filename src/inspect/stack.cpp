#include "inspect/stack.hpp"

#include <algorithm>
#include <cmath>

#include <heed/error.hpp>

namespace heed {
namespace {

StackLayer raw_layer(const LayerAttention& attention) {
  if (!std::ranges::all_of(attention.weights, [](float weight) { return std::isfinite(weight); })) {
    throw Error("the model's attention weights are not finite numbers; its training diverged or its file is damaged");
  }
  StackLayer layer;
  const std::size_t size = attention.queries * attention.keys;
  for (std::size_t head = 0; head < attention.heads; ++head) {
    const auto weights = std::span(attention.weights).subspan(head * size, size);
    layer.heads.push_back({attention.queries, attention.keys, {weights.begin(), weights.end()}});
  }
  layer.together = mean_of(layer.heads);
  return layer;
}

StackLayer norm_layer(const LayerAttention& attention) {
  if (attention.contributions.empty()) throw Error("these attention maps were made without norms");
  StackLayer layer = raw_layer(attention);
  for (std::size_t head = 0; head < attention.heads; ++head) {
    Matrix& map = layer.heads[head];
    for (std::size_t query = 0; query < map.rows; ++query) {
      for (std::size_t key = 0; key < map.columns; ++key) {
        map.at(query, key) *= attention.value_norms[head * map.columns + key];
      }
    }
    map = with_unit_rows(std::move(map));
  }
  layer.together = with_unit_rows({attention.queries, attention.keys, attention.contributions});
  return layer;
}

template <class Change>
void change_maps(StackLayer& layer, const Change& change) {
  for (Matrix& head : layer.heads) head = change(head);
  layer.together = change(layer.together);
}

/// Half of what leaves a self-attention layer is taken to have come along the residual connection.
Matrix with_residual(Matrix map) {
  for (float& value : map.values) value /= 2;
  for (std::size_t i = 0; i < map.rows; ++i) map.at(i, i) += 0.5F;
  return map;
}

/// A head's rollout is its own step on top of the whole layers below, so the mean of the heads is the usual rollout.
std::vector<StackLayer> self_rollout(const std::vector<LayerAttention>& attentions) {
  std::vector<StackLayer> layers;
  for (const LayerAttention& attention : attentions) {
    StackLayer layer = raw_layer(attention);
    change_maps(layer, [&](const Matrix& map) {
      return layers.empty() ? with_residual(map) : product_of(with_residual(map), layers.back().together);
    });
    layers.push_back(std::move(layer));
  }
  return layers;
}

std::vector<StackLayer> weighted_layers(const AttentionMaps& maps, AttentionKind kind, Weighting weighting) {
  if (weighting == Weighting::rollout && kind != AttentionKind::cross) return self_rollout(maps.layers(kind));
  std::vector<StackLayer> layers;
  for (const LayerAttention& attention : maps.layers(kind)) {
    layers.push_back(weighting == Weighting::norm ? norm_layer(attention) : raw_layer(attention));
  }
  if (weighting == Weighting::rollout) {
    const Matrix encoder = self_rollout(maps.encoder).back().together;
    for (StackLayer& layer : layers) change_maps(layer, [&](const Matrix& map) { return product_of(map, encoder); });
  }
  return layers;
}

Matrix regrouped(const Matrix& map, const Grouping& queries, const Grouping& keys) {
  Matrix sums = Matrix::zeros(queries.labels.size(), keys.labels.size());
  for (std::size_t query = 0; query < map.rows; ++query) {
    for (std::size_t key = 0; key < map.columns; ++key) {
      if (queries.group_of[query] && keys.group_of[key]) {
        sums.at(*queries.group_of[query], *keys.group_of[key]) += map.at(query, key);
      }
    }
  }
  return with_unit_rows(std::move(sums));
}

}  // namespace

Stack read_stack(const AttentionMaps& maps, AttentionKind kind, const Reading& reading) {
  const Labels inputs = decoder_inputs(maps.target);
  const auto grouped = [&](const Labels& labels, bool of_source) {
    return group(labels, of_source ? maps.source_text : maps.target_text, reading.words, reading.hide_special);
  };
  const Grouping queries = kind == AttentionKind::encoder ? grouped(maps.source, true)
                                                          : grouped(reading.shifted ? inputs : maps.target, false);
  const Grouping keys = kind == AttentionKind::decoder ? grouped(inputs, false) : grouped(maps.source, true);

  Stack stack{kind, reading, queries.labels, keys.labels, weighted_layers(maps, kind, reading.weighting)};
  if (reading.words || reading.hide_special) {
    for (StackLayer& layer : stack.layers) {
      change_maps(layer, [&](const Matrix& map) { return regrouped(map, queries, keys); });
    }
  }
  return stack;
}

Matrix mean_of_layers(const Stack& stack) {
  std::vector<Matrix> maps;
  maps.reserve(stack.layers.size());
  for (const StackLayer& layer : stack.layers) maps.push_back(layer.together);
  return mean_of(maps);
}

std::string_view name_of(Weighting weighting) {
  return weighting == Weighting::raw ? "raw" : weighting == Weighting::norm ? "norm" : "rollout";
}

}  // namespace heed
