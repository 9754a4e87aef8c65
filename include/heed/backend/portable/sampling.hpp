// The default kernel that draws a class from each row of scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <heed/backend/layer_jobs.hpp>

namespace heed::detail {

template <class T>
struct ScoredClass {
  std::int32_t id;
  T score;

  /// Of equal scores, the lower class counts as the likelier.
  bool operator<(const ScoredClass& other) const { return score != other.score ? score < other.score : id > other.id; }
};

/// One of `classes`, which it reorders. `highest` is their greatest score.
template <class T>
std::int32_t sample_among(const Sample<T>& job, std::span<ScoredClass<T>> classes, T highest, double uniform) {
  if (job.top_k > 0 && job.top_k < std::ssize(classes)) {
    std::nth_element(classes.begin(), classes.end() - job.top_k, classes.end());
    classes = classes.last(job.top_k);
  }
  const auto weight = [&](const ScoredClass<T>& each) { return std::exp((each.score - highest) / job.temperature); };
  const auto total_weight = [&] {
    double sum = 0;
    for (const ScoredClass<T>& each : classes) sum += weight(each);
    return sum;
  };
  double total = total_weight();

  if (job.top_p < 1) {
    // The nucleus is mostly a few classes, so a heap gives it without sorting them all.
    const double wanted = total * job.top_p;
    auto nucleus = classes.end();
    std::make_heap(classes.begin(), nucleus);
    total = 0;
    do {
      std::pop_heap(classes.begin(), nucleus);
      total += weight(*--nucleus);
    } while (total < wanted && nucleus != classes.begin());
    classes = {nucleus, classes.end()};
  }

  if (job.min_p > 0) {
    const auto is_kept = [&](const ScoredClass<T>& each) { return weight(each) >= job.min_p; };
    classes = {classes.begin(), std::partition(classes.begin(), classes.end(), is_kept)};
    total = total_weight();
  }

  double left = uniform * total;
  for (const ScoredClass<T>& each : classes) {
    left -= weight(each);
    if (left < 0) return each.id;
  }
  return classes.back().id;
}

template <class T>
void portable(const Sample<T>& job) {
  std::vector<ScoredClass<T>> classes;
  for (Index row = 0; row < job.rows; ++row) {
    const T* scores = job.scores + row * job.columns;
    std::int32_t chosen = 0;
    T highest = scores[0];
    for (std::int32_t id = 1; id < job.columns; ++id) {
      if (scores[id] <= highest || std::isnan(highest)) continue;
      chosen = id;
      highest = scores[id];
    }
    if (std::isfinite(highest)) {
      // Classes below this, even millions of them, have less weight together than rounding takes from the rest.
      const T least = highest - 32 * job.temperature;
      classes.clear();
      for (std::int32_t id = 0; id < job.columns; ++id) {
        if (scores[id] >= least) classes.push_back({id, scores[id]});
      }
      chosen = sample_among<T>(job, classes, highest, job.uniform[row]);
    }
    job.chosen[row] = chosen;
    job.chosen_score[row] = scores[chosen];
  }
}

}  // namespace heed::detail
