// One pass over several copies of some prompts, so that at every probe each copy can be compared with the corrupted
// one.
#pragma once

#include "analysis/circuit/graph.hpp"
#include "model/packed_rows.hpp"

namespace heed::inspect {

using Copy = Axis<"copy">;
/// The positions of all the prompts, but for those that their copies share.
using Spot = Axis<"spot">;
using CopyValues = Tensor<float, Copy, Spot, Heads, Feature>;

/// The first copy reads the corrupted prompt, and the others the clean one.
class Copies {
 public:
  Copies(const LoadedModel& model, std::span<const CircuitExample> examples, Index count);

  Index count() const { return count_; }
  CopyValues read(const ProbeSite& site, const Tensor<const float, Batch, Seq, Heads, Feature>& x) const;
  /// `x` with other values for the copies after the first. No gradient passes.
  void write(const ProbeSite& site, Activations& x,
             const Tensor<const float, Copy, Spot, Heads, Feature>& values) const;
  /// For each example, a row for each copy.
  Var<float, Batch, Vocab> logits(const Probes& probes) const;

 private:
  using Places = Tensor<Token, Copy, Spot>;
  const Places& places_at(const ProbeSite& site) const;

  const LoadedModel& model_;
  Index count_;
  std::vector<Input> rows_;
  std::optional<model::PackedRows> packed_;
  std::vector<inference::RowPosition> predicted_;
  /// In the flattened batch: along the first stack, and along a translator's decoder or a decoder's attention.
  Places first_, second_;
};

}  // namespace heed::inspect
