// What a search needs from a model.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "support/token.hpp"

namespace heed {

struct Candidate {
  Token token = 0;
  float log_probability = 0;
};

/// Extends partial translations, called rows, a token at a time. No call copies a cache, so rows may be dropped,
/// repeated and reordered freely.
class Stepper {
 public:
  virtual ~Stepper() = default;

  /// Takes step 0: row `i` begins a translation of source `sentences[i]`.
  virtual void start(std::span<const int> sentences) = 0;

  /// Takes the next step: the new row `i` is the old row `parents[i]` followed by `tokens[i]`.
  virtual void advance(std::span<const int> parents, std::span<const Token> tokens) = 0;

  /// Writes each row's `count` likeliest next tokens to `out[row * count...]`, best first, the lower token first among
  /// equals. `count` is at most the size of the vocabulary. The full distribution is never stored.
  virtual void best(int count, std::span<Candidate> out) = 0;

  /// Writes the log probability of every next token to `out[row * vocabulary...]`.
  virtual void distribution(std::span<float> out) = 0;

  /// The same before the softmax.
  virtual void logits(std::span<float> out) { distribution(out); }
};

/// What `Stepper::best` does, for scores that are at hand.
void copy_best(std::span<const float> scores, int vocabulary, int count, std::span<Candidate> out);

/// From the log probabilities of several models, one model after another, the logarithms of the mean probabilities.
void average_probabilities(std::span<const float> members, std::span<float> out);

/// Its probabilities are the means of its members'.
std::unique_ptr<Stepper> ensemble_of(std::vector<std::unique_ptr<Stepper>> members, int vocabulary);

}  // namespace heed
