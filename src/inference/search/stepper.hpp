// What a search needs from a model.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <heed/tensor.hpp>

#include "support/token.hpp"

namespace heed::inference {

using axes::Batch, axes::Seq, axes::Vocab;

/// For each row, a number for every token, or for some.
using Scores = Tensor<float, Batch, Vocab>;

/// Some tokens of each row, best first, and the lower first among equals.
struct Ranked {
  Tensor<Token, Batch, Vocab> tokens;
  Scores scores;
};

Ranked ranked(const Scores& scores, Index count);

using TokenRows = std::span<const std::span<const Token>>;

/// Rows of any lengths as one tensor, with the padding after them or before.
Tensor<Token, Batch, Seq> padded(TokenRows rows, Token padding, bool before = false);

struct RowRange {
  Index first = 0, last = 0;
};

/// Extends sequences, called rows, a token at a time. No call copies a KV cache, so rows may be dropped, repeated and
/// reordered freely.
class Stepper {
 public:
  virtual ~Stepper() = default;

  /// Begins a row for each prompt, which is a source to translate or a text to continue. Neighbours that are equal
  /// are read once.
  virtual void start(TokenRows prompts) = 0;
  /// The new row `i` is the old row `parents[i]` followed by `tokens[i]`.
  virtual void advance(std::span<const int> parents, std::span<const Token> tokens) = 0;
  /// How many tokens the last `start` found in the KV cache, from the rows before it.
  virtual Index reused() const { return 0; }

  /// Promises, until the next `start`, that there is just one row. The stepper may then guess the next few tokens, and
  /// read them in the pass of the one before. That changes no result.
  virtual void allow_drafts() {}

  /// These three are about the next token.
  virtual Scores logits(RowRange rows) = 0;
  virtual Scores log_probabilities(RowRange rows);
  /// With their log probabilities. `count` is at most the size of the vocabulary.
  virtual Ranked likeliest(RowRange rows, Index count);
};

/// Its probabilities are the means of its members'.
std::shared_ptr<Stepper> ensemble_of(std::vector<std::shared_ptr<Stepper>> members);

}  // namespace heed::inference
