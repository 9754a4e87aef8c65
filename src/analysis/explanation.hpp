// What the parts of a model contribute to one logit, or to the difference of two.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <heed/attention_maps.hpp>

namespace heed::inspect {

/// The direct shares add up to `logit_difference`.
struct Explanation {
  struct Head {
    HeadId id;
    /// What it writes into the residual stream at the prediction's position. A translation model's encoder writes none.
    double direct = 0;
    /// The change in the logit difference when its output is taken from the other prompt.
    std::optional<double> patched{};
  };

  /// The tokens that were explained. Without `versus`, the difference is the answer's logit.
  struct Compared {
    std::string answer;
    std::optional<std::string> versus{};
  };

  /// One for each prompt.
  std::vector<Compared> prompts{};
  double logit_difference = 0;
  /// The same two tokens' on the other prompt.
  std::optional<double> against{};
  std::vector<Head> heads{};
  std::vector<double> feed_forward{};  ///< by layer
  double embedding = 0;
  /// Of the norms, of attention's output maps, and of the output layer.
  double biases = 0;

  /// Makes this the mean over its prompts and one more, which is patched if they are.
  void include(const Explanation& other) {
    prompts.push_back(other.prompts.front());
    const auto mix = [&](double& mean, double value) { mean += (value - mean) / static_cast<double>(prompts.size()); };
    mix(logit_difference, other.logit_difference);
    if (against && other.against) mix(*against, *other.against);
    for (auto theirs = other.heads.begin(); Head & head : heads) {
      mix(head.direct, theirs->direct);
      if (head.patched && theirs->patched) mix(*head.patched, *theirs->patched);
      ++theirs;
    }
    for (std::size_t layer = 0; layer < feed_forward.size(); ++layer)
      mix(feed_forward[layer], other.feed_forward[layer]);
    mix(embedding, other.embedding);
    mix(biases, other.biases);
  }
};

}  // namespace heed::inspect
