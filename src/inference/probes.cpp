#include "inference/probes.hpp"

namespace heed {

void switch_off(std::optional<Tensor<const float, axes::Heads>>& head_scale, int head, int heads) {
  const auto others = arange(axes::Heads(heads)) != head;
  head_scale = head_scale ? where(others, *head_scale, 0.0F) : cast<float>(others);
}

LayerAttention summarise(const nn::AttentionRecord<float>& record) {
  using namespace axes;
  const auto weights = record.weights->at<Batch>(0);
  LayerAttention layer;
  layer.heads = weights.size<Heads>();
  layer.queries = weights.size<Query>();
  layer.keys = weights.size<Key>();
  layer.weights = weights.to_vector();
  if (!record.values) return layer;

  // The length of a weighted sum of the heads' vectors follows from their dot products with each other.
  const auto values = record.values->at<Batch>(0);
  const auto dots =
      einsum<"heads key model, other key model -> key heads other">(values, rename<"heads -> other">(values));
  const auto squares = einsum<"heads query key, key heads other, other query key -> query key">(
      weights, dots, rename<"heads -> other">(weights));
  layer.value_norms = sqrt(sum<Model>(values * values)).to_vector();
  layer.contributions = sqrt(maximum(squares, 0.0F)).to_vector();
  return layer;
}

}  // namespace heed
