// What the parts of a model contribute to one logit, or to the difference of two.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/attention_names.hpp"

namespace heed::inspect {

/// What is measured of an answer against another. For sets of tokens, a logit is their mean and a probability their
/// sum.
enum class Metric { logit, probability };

inline std::string_view name_of(Metric metric) { return metric == Metric::logit ? "logit" : "probability"; }
using heed::name_of;

/// The tokens that were explained, with `|` between those of a set. Without `versus`, the metric is the answer's alone.
struct Compared {
  std::string answer;
  std::optional<std::string> versus{};
};

/// What a figure or a report is about.
struct Behaviour {
  Metric metric = Metric::logit;
  /// One for each prompt.
  std::vector<Compared> prompts{};
  /// The first prompt, and the one that it is patched from.
  std::string text{}, other_text{};
};

/// The direct shares add up to `logit_difference`.
struct Explanation : Behaviour {
  struct Head {
    HeadId id;
    /// What it writes into the residual stream at the prediction's position. A translation model's encoder writes none.
    double direct = 0;
    /// The change in the metric when its output is taken from the other prompt.
    std::optional<double> patched{};
  };

  double logit_difference = 0;
  /// With patching, the metric on the prompt and on the other.
  std::optional<double> full{}, against{};
  std::vector<Head> heads{};
  std::vector<double> feed_forward{};  ///< by layer
  std::vector<double> feed_forward_patched{};
  double embedding = 0;
  /// Of the norms, of attention's output maps, and of the output layer.
  double biases = 0;

  /// Makes this the mean over its prompts and one more, which is patched if they are.
  void include(const Explanation& other) {
    prompts.push_back(other.prompts.front());
    const auto mix = [&](double& mean, double value) { mean += (value - mean) / static_cast<double>(prompts.size()); };
    mix(logit_difference, other.logit_difference);
    if (against && other.against) {
      mix(*full, *other.full);
      mix(*against, *other.against);
    }
    for (auto theirs = other.heads.begin(); Head & head : heads) {
      mix(head.direct, theirs->direct);
      if (head.patched && theirs->patched) mix(*head.patched, *theirs->patched);
      ++theirs;
    }
    for (std::size_t layer = 0; layer < feed_forward.size(); ++layer)
      mix(feed_forward[layer], other.feed_forward[layer]);
    for (std::size_t layer = 0; layer < feed_forward_patched.size(); ++layer)
      mix(feed_forward_patched[layer], other.feed_forward_patched[layer]);
    mix(embedding, other.embedding);
    mix(biases, other.biases);
  }
};

}  // namespace heed::inspect
