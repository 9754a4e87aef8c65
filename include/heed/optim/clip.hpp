// Clipping gradients by their norm.
#pragma once

#include <numeric>

#include <heed/optim/chunks.hpp>

namespace heed::optim {

/// The length of all gradients, taken as one vector.
template <class T>
double grad_norm(const nn::Parameters<T>& parameters) {
  const detail::ChunkedParameters<T> all("grad_norm", parameters);
  const auto gradients = all.gradients();
  std::vector<double> squares(all.chunks());
  all.for_each([&](const detail::Chunk& chunk, Index i) {
    launch(detail::SumSquares<T>{chunk.count, chunk.of(gradients[chunk.parameter]), &squares[i]});
  });
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
}

/// Scales the gradients down to a norm of `max_norm` if theirs is greater, and returns the norm that they had. If that
/// is not finite they stay as they are, and the caller should skip the step.
template <class T>
double clip_grad_norm(const nn::Parameters<T>& parameters, double max_norm) {
  if (!(max_norm > 0)) throw UsageError("clip_grad_norm: the greatest norm must be above 0");
  const double norm = grad_norm(parameters);
  if (norm <= max_norm || !std::isfinite(norm)) return norm;
  const detail::ChunkedParameters<T> all("clip_grad_norm", parameters);
  const auto gradients = all.gradients();
  all.for_each([&](const detail::Chunk& chunk, Index) {
    const auto scale = [factor = T(max_norm / norm)](T& gradient) { gradient *= factor; };
    visit_run(scale, chunk.count, detail::Run<T>{chunk.of(gradients[chunk.parameter]), 1});
  });
  return norm;
}

}  // namespace heed::optim
