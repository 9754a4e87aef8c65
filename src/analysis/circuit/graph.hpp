// A model as a graph: each head and feed-forward layer writes to the residual stream, and reads what earlier ones
// wrote.
#pragma once

#include "analysis/causal/probing.hpp"
#include "analysis/circuit/circuit.hpp"

namespace heed::inspect {

/// The nodes from `first` to before `end`.
struct NodeRange {
  int first = 0, end = 0;
  int size() const { return end - first; }
};

/// Where some nodes read a stream: the queries, keys or values of a layer's heads, a feed-forward layer, or the logits.
struct Reader {
  ProbeSite site;
  /// Where the stream can be seen as they read it.
  ProbeSite stream;
  NodeRange sources, targets;
  /// Its edges are numbered from here, by target and then by source.
  Index first_edge = 0;
  /// For heads, the parameters' names: the norm that the stream passes first, if any, and the projection.
  std::string norm{}, projection{};
};

/// An attention or feed-forward layer.
struct Sublayer {
  ProbeSite input, output;
  std::string name;
  NodeRange nodes;
  std::vector<Reader> readers{};
};

class CircuitGraph {
 public:
  explicit CircuitGraph(const LoadedModel& model);

  CircuitEdge edge(Index number) const;
  bool starts_stack(const Sublayer& layer) const {
    return layer.input.kind != AttentionKind::cross && layer.input.layer == 0 && layer.input.is_in_attention();
  }
  /// Those that write to a stack's stream.
  NodeRange nodes_of(AttentionKind stack) const { return stack == logits.site.kind ? logits.sources : encoder_; }
  /// For each size, the edges of the largest circuit that has at most so many. It takes the strongest edge into any
  /// node that it has already, and keeps those that the embedding reaches.
  std::vector<std::vector<Index>> strongest(std::span<const double> scores, std::span<const std::size_t> sizes) const;

  /// The embedding is the first and the logits are the last. A translator's target is the same in both prompts, so its
  /// embedding has no node.
  std::vector<CircuitNode> nodes;
  std::vector<Sublayer> sublayers;
  Reader logits;
  Index edges = 0;

 private:
  void add_sublayer(const LoadedModel& model, AttentionKind kind, int layer, bool is_attention, int stream_start);
  Reader numbered(Reader reader);

  std::vector<Reader> readers_;
  NodeRange encoder_;
};

}  // namespace heed::inspect
