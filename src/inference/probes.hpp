// What models of all families do at their probe points.
#pragma once

#include <heed/attention_maps.hpp>
#include <heed/nn.hpp>

namespace heed {

void switch_off(std::optional<Tensor<const float, axes::Heads>>& head_scale, int head, int heads);

/// Of the first row of the batch.
LayerAttention summarise(const nn::AttentionRecord<float>& record);

}  // namespace heed
