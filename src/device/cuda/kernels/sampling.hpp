// Random draws from rows. Each cut is found by bisection, with a sum over the row at each step, so nothing is sorted.
#pragma once

#include "device/cuda/kernels/ordering.hpp"

namespace heed::detail::cuda {

/// The first position at which the running sum of the weights exceeds `uniform` times their total.
template <class Weight>
__device__ Index draw(Team team, Index columns, double uniform, const Weight& weight) {
  const auto total = team.sum<double>(columns, weight);
  return first_where(columns - 1, [&](Index last) {
    const auto sum = team.sum<double>(last + 1, weight);
    return sum > uniform * total || sum == total;
  });
}

inline void categorical(const Categorical<float>& job) {
  const Faults faults;
  for_each_row(job.rows, job.columns, [=] __device__(Index row, Team team) {
    const auto weight = [&](Index j) { return job.weights[row * job.columns + j]; };
    if (!(team.sum<double>(job.columns, weight) > 0)) faults.report(ValueFault::no_probabilities);
    const Index position = draw(team, job.columns, random_fraction(job.key, row), weight);
    if (team.lane == 0) job.positions[row] = position;
  });
}

/// Classes from the likeliest down, each with a number of its own.
struct Ranking {
  const float* scores;
  Index columns;

  /// As a double, a float has at most 35 leading bits that are not zero.
  __device__ Index number(Index j) const { return static_cast<Index>(~order_key(scores[j]) >> 29) * columns + j; }

  /// The number of the class with which the sum of `weight` reaches `wanted`.
  template <class Weight>
  __device__ Index reaching(Team team, double wanted, const Weight& weight) const {
    return first_where(columns << 35, [&](Index last) {
      const auto sum = team.sum<double>(columns, [&](Index j) { return number(j) <= last ? weight(j) : 0; });
      return sum >= wanted && sum > 0;
    });
  }
};

inline void sample(const Sample<float>& job) {
  if (job.columns > Index{1} << 27) throw Error("the device 'cuda' samples from at most 2^27 classes");
  for_each_row(job.rows, job.columns, [=] __device__(Index row, Team team) {
    const Index n = job.columns;
    const float* scores = job.scores + row * n;
    Index chosen = next_in_order(team, n, {0, -1}, [&](Index j) { return ~order_key(scores[j]); }).position;
    const float highest = scores[chosen];
    if (std::isfinite(highest)) {
      const Ranking ranking{scores, n};
      Index last = INT64_MAX;
      const auto weight = [&](Index j) {
        return ranking.number(j) <= last ? std::exp((scores[j] - highest) / job.temperature) : 0;
      };
      if (job.top_k > 0 && job.top_k < n) last = ranking.reaching(team, job.top_k, [](Index) { return 1.0F; });
      if (job.top_p < 1) last = ranking.reaching(team, job.top_p * team.sum<double>(n, weight), weight);
      chosen = draw(team, n, job.uniform[row], [&](Index j) { return weight(j) >= job.min_p ? weight(j) : 0; });
    }
    if (team.lane > 0) return;
    job.chosen[row] = static_cast<std::int32_t>(chosen);
    job.chosen_score[row] = scores[chosen];
  });
}

}  // namespace heed::detail::cuda
