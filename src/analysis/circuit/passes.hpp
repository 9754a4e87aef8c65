// The two kinds of pass behind a circuit: one that scores every edge, and one that tests sets of edges.
#pragma once

#include "analysis/circuit/copies.hpp"

namespace heed::inspect {

/// All of it runs under the model's Workers.
class CircuitPasses {
 public:
  CircuitPasses(const ConditionedModel& model, const CircuitGraph& graph);

  /// What a pass gives for one example.
  struct Scored {
    Output output;
    double full = 0, corrupted = 0;
  };

  /// Adds the examples' scores to those of the edges.
  std::vector<Scored> score(std::span<const CircuitExample> examples, int steps, std::span<double> scores) const;
  /// For each circuit, the sum of the examples' metrics. The last circuit must hold the others.
  std::vector<double> test(std::span<const CircuitExample> examples, std::span<const Scored> scored,
                           std::span<const std::vector<Index>> circuits) const;

 private:
  class Terms;
  using HeadMatrix = Tensor<float, Heads, Feature, Model>;
  struct Projection {
    HeadMatrix weight;
    /// What it gives for a normalised input of zeros.
    Tensor<float, Heads, Feature> offset;
  };

  Projection projection_of(const Reader& reader) const;
  Activations with_all_heads(const Activations& x) const;
  Tensor<float, Heads, Spot, Model> input_gradient(const Reader& reader, const CopyValues& gradient,
                                                   const std::map<ProbeSite, CopyValues>& seen) const;

  const ConditionedModel& model_;
  const CircuitGraph& graph_;
  /// Each has the gain of the norm before it folded in.
  std::map<ProbeSite, Projection> projections_;
  std::map<ProbeSite, HeadMatrix> output_maps_;
};

}  // namespace heed::inspect
