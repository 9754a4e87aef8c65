// One pass of a loaded model over given tokens, for their probabilities, its attention or its predictions.
#pragma once

#include <span>
#include <vector>

#include "inference/input.hpp"
#include "inference/loaded_model.hpp"

namespace heed::inference {

/// Positions in `inputs`, in batches of like lengths that hold about so many tokens each.
std::vector<std::vector<std::size_t>> batches_of(std::span<const Input> inputs, std::size_t tokens);
/// The same for packed rows, which stay in their order.
std::vector<std::vector<std::size_t>> runs_of(std::span<const Input> inputs, std::size_t tokens,
                                              bool share_prefixes = false);
std::vector<Input> picked(std::span<const Input> inputs, std::span<const std::size_t> batch);

/// For each input, the natural logarithm of each label's probability; for an ensemble, of the members' mean.
std::vector<std::vector<float>> score(const ConditionedModel& model, std::span<const Input> inputs,
                                      const OnProgress& on_progress = {});

/// Fills those of the `encoder`, `decoder` and `cross` of `maps` that the model has. Of the options it reads `norms`
/// and `layers`.
void record_attention(const ConditionedModel& model, const Input& input, const AttendOptions& options,
                      AttentionMaps& maps);

/// Fills the `top` of each of `predictions[i]`, which name positions of `inputs[i]`, with ids and no text.
void predict(const ConditionedModel& model, std::span<const Input> inputs, int top, std::span<Predictions> predictions);

}  // namespace heed::inference
