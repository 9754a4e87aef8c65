// What the analyses share that probe a model's states. All of it runs under the model's Workers.
#pragma once

#include <map>
#include <span>

#include "analysis/causal/explain.hpp"
#include "inference/network.hpp"

namespace heed::inspect {

using axes::Batch, axes::HeadDim, axes::Heads, axes::Model, axes::Query, axes::Seq, axes::Vocab;
using inference::Activations, inference::Feature, inference::Input, inference::Place, inference::Probes,
    inference::States;

/// At one position for each of as many copies of the prompt.
Var<float, Batch, Vocab> logits_at(const LoadedModel& model, const Prompt& prompt, std::span<const int> positions,
                                   const Probes& probes);
/// Of one output for each row. All have the same kind of metric.
Var<float, Batch> metrics_of(const LoadedModel& model, const Var<float, Batch, Vocab>& logits,
                             std::span<const Output> outputs);
/// The two in one.
Var<float, Batch> measure(const LoadedModel& model, const Prompt& prompt, std::span<const Output> outputs,
                          const Probes& probes);

/// Throws Error unless the two have as many tokens. Gives the first position at which they differ.
Index first_difference(const Prompt& prompt, const Prompt& other);

/// The residual stream between the blocks of one pass, from which later passes can start.
class ResidualStream {
 public:
  /// Adds the probes that record it. This must outlive their pass.
  void record(const LoadedModel& model, Probes& probes);
  /// Has a pass over so many copies of the recorded rows skip all that an attention layer cannot affect.
  void start_at(const LoadedModel& model, Place layer, Index copies, Probes& probes) const;

 private:
  std::map<Place, States> entering_;
};

}  // namespace heed::inspect
