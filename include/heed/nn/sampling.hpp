// Drawing tokens from logits, where the logits lie.
#pragma once

#include <heed/backend/portable/sampling.hpp>
#include <heed/tensor.hpp>

namespace heed::nn {

/// They apply in this order.
struct SampleOptions {
  /// Divides the logits.
  float temperature = 1;
  /// Keeps this many likeliest classes; 0 means all.
  Index top_k = 0;
  /// Keeps the fewest likeliest classes whose probabilities add up to this.
  float top_p = 1;
  /// Keeps the classes that are at least this share as likely as the likeliest.
  float min_p = 0;
};

namespace definition {

/// The probabilities with which `sample` draws, in ordinary operations, for logits that all differ.
template <PlainAxis Classes>
auto sample_probabilities(const AnyTensor auto& logits, const SampleOptions& options) {
  const auto weights = exp((logits - max<Classes>(logits)) / options.temperature);
  const auto best = top_k<Classes>(weights, options.top_k > 0 ? options.top_k : logits.template size<Classes>()).values;
  const auto in_nucleus = cumsum<Classes>(best) - best < options.top_p * sum<Classes>(best);
  const auto least = maximum(min<Classes>(where(in_nucleus, best, 1)), options.min_p);
  const auto kept = where(weights >= least, weights, 0);
  return kept / sum<Classes>(kept);
}

}  // namespace definition

template <class T, class Rows>
struct Sampled {
  Tensor<std::int32_t, Rows> classes;
  Tensor<T, Rows> logits;  ///< of those classes, as they were given
};

/// Draws a class for each row, by that row's number from [0, 1) in `uniform`. Log probabilities serve as logits too. A
/// class at minus infinity is drawn only if all are, and a row with a NaN gives that.
template <class T, PlainAxis Rows, PlainAxis Classes>
Sampled<T, Rows> sample(const Tensor<T, Rows, Classes>& logits, const Tensor<double, Rows>& uniform,
                        const SampleOptions& options = {}) {
  if (!(options.temperature > 0 && options.min_p <= 1))
    throw UsageError("sample: the temperature must be above 0, and min_p at most 1");
  const auto [rows, columns] = logits.shape();
  detail::expect_size("sample", Rows::name, rows, uniform.size());
  detail::expect_position("sample", Classes::name, columns, 0);
  const detail::Array<T> scores = detail::dense(detail::raw(logits));
  const detail::Array<double> numbers = detail::dense(detail::raw(uniform));
  const auto chosen = detail::Array<std::int32_t>::uninitialised(numbers.sizes());
  const auto chosen_scores = detail::Array<T>::uninitialised(numbers.sizes());
  launch(detail::Sample<T>{rows, columns, scores.address(), numbers.address(), options.temperature, options.top_k,
                           options.top_p, options.min_p, chosen.address(), chosen_scores.address()});
  return {{detail::Trusted(), chosen}, {detail::Trusted(), chosen_scores}};
}

}  // namespace heed::nn
