// Choosing translations token by token.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <heed/translator.hpp>

#include "inference/search/stepper.hpp"

namespace heed {

struct SearchSettings {
  int vocabulary = 0;
  Token end = 0;
  /// Sorted. Never chosen, though they keep their share of the probability.
  Tokens suppressed{};
  int beam = 1;
  int n_best = 1;
  double length_penalty = 1;
  int min_length = 0;
  int no_repeat_ngram = 0;
  /// Ranks whatever reached the length limit after all that ended. It is for a limit that only a runaway reaches: a
  /// loop is so predictable that it would win on its score per token.
  bool prefer_complete = false;
  /// If set, a beam search keeps just the best of the translations that have one text.
  std::function<std::string(const Tokens&)> decode{};
  Tokens end_tokens{};           ///< if not empty, in place of `end`
  std::optional<Token> start{};  ///< the decoder's first input, which counts as written for the repetition penalty
  /// Forced, with a probability of 1, as the first token, and as the last of a translation that reaches its limit.
  std::optional<Token> first{};
  std::optional<Token> last{};
  float repetition_penalty = 1;

  bool ends(Token token) const { return end_tokens.empty() ? token == end : std::ranges::count(end_tokens, token) > 0; }
};

/// What differs among the sentences of a batch.
struct SearchGoal {
  int max_length = 1;     ///< in tokens, the end token included
  std::uint64_t key = 0;  ///< selects the random draws
};

struct Found {
  Tokens tokens;  ///< without the end token
  bool complete = false;
  double log_probability = 0;
  double score = 0;
  bool has_end = false;  ///< also if it was forced, and not if a token of text ended it

  int length() const { return static_cast<int>(tokens.size()) + (has_end ? 1 : 0); }
};

double penalised(double log_probability, int length, double length_penalty);

/// For each sentence, from 1 to `n_best` translations, best first. A beam of 1 is greedy search.
std::vector<std::vector<Found>> beam_search(Stepper& stepper, std::span<const SearchGoal> goals,
                                            const SearchSettings& settings);

/// One of `candidates`, which it reorders, and whose scores may be logits. `chance` lies in [0, 1).
Candidate draw(std::span<Candidate> candidates, const Sampling& sampling, double chance, float min_p = 0);

/// For each sentence, `n_best` independent draws.
std::vector<std::vector<Found>> sample(Stepper& stepper, std::span<const SearchGoal> goals,
                                       const SearchSettings& settings, const Sampling& sampling);

}  // namespace heed
