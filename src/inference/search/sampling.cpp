#include <algorithm>
#include <cmath>

#include <heed/backend/hash.hpp>

#include "inference/search/frontier.hpp"
#include "inference/search/search.hpp"

namespace heed {
namespace {

bool less_likely(const Candidate& a, const Candidate& b) {
  return a.log_probability != b.log_probability ? a.log_probability < b.log_probability : a.token > b.token;
}

}  // namespace

Candidate draw(std::span<Candidate> candidates, const Sampling& sampling, double chance, float min_p) {
  if (sampling.top_k > 0 && sampling.top_k < std::ssize(candidates)) {
    std::nth_element(candidates.begin(), candidates.end() - sampling.top_k, candidates.end(), less_likely);
    candidates = candidates.last(sampling.top_k);
  }
  const float top = std::max_element(candidates.begin(), candidates.end(), less_likely)->log_probability;
  const auto weight = [&](const Candidate& c) { return std::exp((c.log_probability - top) / sampling.temperature); };
  double total = 0;
  for (const Candidate& candidate : candidates) total += weight(candidate);

  if (sampling.top_p < 1) {
    // The nucleus is mostly a few tokens, so a heap gives it without sorting the vocabulary.
    const double wanted = total * sampling.top_p;
    auto nucleus = candidates.end();
    std::make_heap(candidates.begin(), nucleus, less_likely);
    total = 0;
    do {
      std::pop_heap(candidates.begin(), nucleus, less_likely);
      total += weight(*--nucleus);
    } while (total < wanted && nucleus != candidates.begin());
    candidates = {nucleus, candidates.end()};
  }

  if (min_p > 0) {
    const auto rare = std::ranges::partition(candidates, [&](const Candidate& c) { return weight(c) >= min_p; });
    candidates = {candidates.begin(), rare.begin()};
    total = 0;
    for (const Candidate& candidate : candidates) total += weight(candidate);
  }

  double left = chance * total;
  for (const Candidate& candidate : candidates) {
    left -= weight(candidate);
    if (left < 0) return candidate;
  }
  return candidates.back();
}

std::vector<std::vector<Found>> sample(Stepper& stepper, std::span<const SearchGoal> goals,
                                       const SearchSettings& settings, const Sampling& sampling) {
  std::vector found(goals.size(), std::vector<Found>(settings.n_best));
  Frontier frontier(stepper, settings, static_cast<int>(goals.size()), settings.n_best);
  do {
    if (sampling.top_k > 0 && sampling.top_k < settings.vocabulary) {
      frontier.find_best(sampling.top_k);
    } else {
      frontier.find_all();
    }
    for (int row = 0; row < frontier.size(); ++row) {
      const int sentence = frontier[row].origin / settings.n_best;
      const int copy = frontier[row].origin % settings.n_best;
      const std::span<Candidate> candidates = frontier.candidates(row);
      if (candidates.empty()) {
        found[sentence][copy] = frontier.cut(row);
        continue;
      }
      const std::uint64_t key = detail::random_bits(goals[sentence].key, copy);
      const Candidate next = draw(candidates, sampling, detail::random_fraction(key, frontier.length()));
      const bool at_limit = frontier.length() + 1 >= goals[sentence].max_length;
      if (at_limit && settings.last && !settings.ends(next.token)) {
        found[sentence][copy] = frontier.force_last(row);
      } else if (settings.ends(next.token) || at_limit) {
        found[sentence][copy] = frontier.finish(row, next);
      } else {
        frontier.extend(row, next);
      }
    }
  } while (frontier.advance());
  return found;
}

}  // namespace heed
