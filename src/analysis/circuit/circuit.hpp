// Finds the part of a model's graph that carries a behaviour, and tests it.
#pragma once

#include "analysis/causal/explain.hpp"

namespace heed::inspect {

struct CircuitNode {
  enum class Type { embedding, head, feed_forward, logits };
  Type type;
  HeadId id;

  /// "embedding", "decoder:9:6", "decoder:9:ff" or "logits".
  std::string name() const;
};

struct CircuitEdge {
  int from = 0, to = 0;  ///< nodes
  /// For a head, which of its three inputs the edge goes into.
  std::optional<ProbePoint> input{};
  /// About how much the metric falls if this edge alone is fed from the corrupted prompt.
  double score = 0;
};

struct Circuit : Behaviour {
  struct Trial {
    std::size_t edges = 0;
    double share = 0;  ///< of the way from the corrupted prompts' metric to the whole model's
  };

  /// The mean metric of the whole model, on the corrupted prompts, and with just the circuit's edges left clean.
  double full = 0, corrupted = 0, kept = 0;
  /// All of the model's.
  std::vector<CircuitNode> nodes{};
  std::size_t all_edges = 0;
  /// The strongest first. Each lies on a path from the embedding to the logits.
  std::vector<CircuitEdge> edges{};
  /// Smaller and larger circuits, tested on `trial_prompts` of the prompts.
  std::vector<Trial> trials{};
  std::size_t trial_prompts = 0;
  int steps = 0;

  double share() const { return (kept - corrupted) / (full - corrupted); }
  /// The heads among the nodes of `edges`, with the sum of the scores of the edges that leave each, the largest first.
  std::vector<std::pair<HeadId, double>> heads() const;
};

/// A prompt with its answer, and a prompt of as many tokens that lacks the behaviour.
struct CircuitExample {
  CircuitExample(const LoadedModel& model, Prompt clean_prompt, Prompt corrupted_prompt, const Answer& expected);

  Prompt clean, corrupted;
  SpelledAnswer answer;
  /// A decoder's tokens before the two first differ, which all copies of the prompt share.
  Index shared = 0;
};

struct CircuitOptions {
  std::size_t edges = 200;
  /// Of integrated gradients. By default 5, or 3 where that would take over 15 passes.
  std::optional<int> steps{};
  OnProgress on_progress{};
};

/// Edge attribution patching with integrated gradients, and a greedy search back from the logits (Hanna et al. 2024).
Circuit find_circuit(const ConditionedModel& model, std::span<const CircuitExample> examples,
                     const CircuitOptions& options);

}  // namespace heed::inspect
