// Activation patching: what becomes of a prediction when a part of its pass is replaced.
#pragma once

#include <map>

#include "analysis/causal/explain.hpp"
#include "analysis/tokens.hpp"

namespace heed::inspect {

/// Fills `full`, `against` and what is `patched`: one head or feed-forward layer at a time, at all positions. Throws
/// Error unless the prompts have as many tokens.
void patch_layers(const ConditionedModel& model, const Prompt& prompt, const Prompt& other, const Output& output,
                  Explanation& explanation);

/// One point of each layer, which is patched at each position in turn, or in each head.
struct PatchSweep {
  AttentionKind kind;
  ProbePoint point;
  bool by_position = true;
  /// Keeps each patch to this head, or to this position, which counts from the end if it is negative.
  std::optional<int> head{}, position{};
};

/// The activations that patches come from, if not from another prompt: for each site, those of one position. A site
/// that it lacks gets zeros.
using MeanActivations = std::map<ProbeSite, std::vector<float>>;

/// The mean over prompts, which are aligned at their ends.
struct Patching : Behaviour {
  struct Table {
    PatchSweep sweep;
    /// The change in the metric, by layer and then by head or position.
    std::vector<std::vector<double>> changes{};
    /// By position: the tokens of the longest prompt, as typed, and how many prompts reach each.
    AttendedTokens tokens{};
    std::vector<int> counts{};
  };

  double full = 0;
  std::optional<double> against{};
  std::vector<Table> tables{};
  bool uses_mean = false;

  /// Takes in another, of one prompt and the same sweeps.
  void include(const Patching& other);
};

/// Patches come from `other`, or without one from `means`.
Patching patch(const ConditionedModel& model, const Prompt& prompt, const Prompt* other, const MeanActivations& means,
               const Output& output, std::span<const PatchSweep> sweeps);

}  // namespace heed::inspect
