#include "analysis/alignment/soft.hpp"

#include <algorithm>

#include "analysis/view.hpp"
#include "inference/passes.hpp"

namespace heed::inspect {
namespace {

template <class Along>
HeatMap shares_along(const HeatMap& weights) {
  return weights / (sum<Along>(weights) + 1e-9F);
}

/// A key that draws weight from every query says little about any.
HeatMap balanced(const HeatMap& weights) { return shares_along<Query>(shares_along<Key>(weights)); }

/// Some heads look at the source of the token being predicted, and others at that of the token just read. The upper
/// layers are mostly of the first sort, so each head is read at the step that agrees with them, and counts as it
/// agrees.
HeatMap combine_heads(const Tensor<float, Heads, Query, Key>& weights) {
  const auto [heads, steps, keys] = weights.shape();
  const auto predicting = slice<Query>(weights, 0, steps - 1);
  const auto reading = slice<Query>(weights, 1, steps);
  const HeatMap upper = balanced(sum<Heads>(slice<Heads>(predicting, heads / 2, heads)));
  const auto early = sum<Query, Key>(predicting * upper);
  const auto late = sum<Query, Key>(reading * upper);
  return shares_along<Key>(
      balanced(sum<Heads>(where(late > early, reading * (late * late), predicting * (early * early)))));
}

/// For a pair that is too long to record, the order of the words is taken to be kept.
HeatMap along_diagonal(Query queries, Key keys) {
  const auto along = [](auto axis) { return (arange<float>(axis) + 0.5F) / static_cast<float>(axis.size()); };
  return softmax<Key>(-abs(repeat<"key -> query key">(along(keys), queries) - along(queries)) *
                      static_cast<float>(keys.size()));
}

}  // namespace

std::vector<float> soft_alignment(const ConditionedModel& model, const Tokens& source, const Tokens& target,
                                  std::size_t skipped) {
  const Index keys = std::ssize(source), queries = std::ssize(target);
  std::vector<float> recorded, alignment;
  if (std::max(keys, queries) <= model->recorded_context()) {
    AttentionMaps maps;
    const AttendOptions cross{.layers = [](AttentionKind kind, int) { return kind == AttentionKind::cross; }};
    inference::record_attention(model, inference::pair_input(source, target), cross, maps);
    for (const LayerAttention& layer : maps.cross)
      recorded.insert(recorded.end(), layer.weights.begin(), layer.weights.end());
  }
  model->on_device([&] {
    const auto weights = Tensor<float, Heads, Query, Key>::from(recorded, Heads(std::ssize(recorded) / queries / keys),
                                                                Query(queries), Key(keys));
    const auto kept = slice<Key>(weights, skipped, keys - 1);
    alignment =
        (recorded.empty() ? along_diagonal(Query(queries - 1), kept.axis<Key>()) : combine_heads(kept)).to_vector();
  });
  return alignment;
}

}  // namespace heed::inspect
