// The one decoding loop: greedy search, beam search and sampling, for every family and on tokens alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <heed/language_model.hpp>

#include "support/token.hpp"

namespace heed::inference {

class Stepper;

struct SearchSettings {
  int vocabulary = 0;
  Tokens end_tokens{0};
  /// Never chosen, though they keep their share of the probability.
  Tokens suppressed{};
  int beam = 1;
  /// Results for each goal.
  int n_best = 1;
  float length_penalty = 1;
  int min_length = 0;
  int no_repeat_ngram = 0;
  float repetition_penalty = 1;
  /// 0 searches for the likeliest output. Otherwise each token is drawn, as by `nn::sample`, and the beam is 1.
  float temperature = 0;
  int top_k = 0;
  float top_p = 1, min_p = 0;

  /// Ranks whatever reached the length limit after all that ended. It is for a limit that only a runaway reaches: a
  /// loop is so predictable that it would win on its score per token.
  bool prefer_complete = false;
  /// Whether the prompt counts as written, for the repetition penalty and for n-grams.
  bool continues_prompt = false;
  /// Whether results need their log probabilities. If not, sampling is spared the softmax.
  bool scored = true;
  bool drafts = false;
  /// The decoder's first input, which counts as written for the repetition penalty.
  std::optional<Token> start{};
  /// Forced, with a probability of 1, as the first token, and as the last of an output that reaches its limit.
  std::optional<Token> first{}, last{};
  /// If set, a beam keeps just the best of the outputs that have one text.
  std::function<std::string(const Tokens&)> decode{};

  bool ends(Token token) const { return std::ranges::count(end_tokens, token) > 0; }
};

/// Throws UsageError for settings that cannot work.
void validate(const SearchSettings& settings);

/// One beam, or one sample.
struct SearchGoal {
  std::span<const Token> prompt{};
  int max_length = 1;     ///< in tokens, the end token included
  std::uint64_t key = 0;  ///< selects the random draws
  /// If set, says whether an output ends with these tokens, as at a stop string.
  std::function<bool(std::span<const Token>)> stops{};
  /// If set, told after a step which tokens every result will begin with.
  std::function<void(std::span<const Token>)> on_settled{};
};

using Finish = Continuation::Finish;

struct Found {
  Tokens tokens{};  ///< with the end token
  Finish finish = Finish::length;
  double log_probability = 0;
  double score = 0;

  bool complete() const { return finish != Finish::length; }
};

/// What outputs are ranked by.
double penalised(double log_probability, std::size_t length, double length_penalty);

/// For each goal, from 1 to `n_best` outputs, best first.
std::vector<std::vector<Found>> search(Stepper& stepper, std::span<const SearchGoal> goals,
                                       const SearchSettings& settings);

}  // namespace heed::inference
