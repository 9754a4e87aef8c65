// Why a model predicts what it does.
#pragma once

#include "analysis/explanation.hpp"
#include "analysis/probing/probed_model.hpp"

namespace heed::probing {

/// The logit lens (nostalgebraist 2020): for each layer, what the model would predict if that were its last.
std::vector<Predictions> lens(const ProbedModel& model, const Prompt& prompt, int top);

/// Splits an output among the terms of the residual stream. For that, each norm's scale is held at what it was, and so
/// is the ratio of output to input in the activation of an encoder's head.
inspect::Explanation direct_shares(const ProbedModel& model, const Prompt& prompt, const Output& output);

/// Fills `against`, and each head's `patched`: activation patching, one head at a time and at all positions. Throws
/// Error unless the prompts have as many tokens.
void patch_heads(const ProbedModel& model, const Prompt& prompt, const Prompt& other, const Output& output,
                 inspect::Explanation& explanation);

/// `[output][token]`: the dot product of each source token's embedding and the output's gradient there.
Tensor<float, Query, axes::Key> gradient_times_input(const ProbedModel& model, const Prompt& prompt,
                                                     std::span<const Output> outputs,
                                                     const std::function<void(double)>& on_progress = {});

}  // namespace heed::probing
