// Losses, in ordinary operations on tensors or variables. Operands line up by name.
#pragma once

#include <heed/autograd.hpp>

namespace heed::nn {

namespace definition {

/// What `OutputLayer::backward_loss` computes from its logits: a sum. A negative target is ignored.
template <PlainAxis Classes>
auto cross_entropy(const AnyTensor auto& logits, const AnyTensor auto& targets, double smoothing = 0) {
  const auto surprise = -log_softmax<Classes>(logits);
  auto each = gather<Classes>(surprise, maximum(targets, 0));
  if (smoothing != 0) each = (1 - smoothing) * each + smoothing * mean<Classes>(surprise);
  return sum(where(targets >= 0, each, 0));
}

}  // namespace definition

/// The mean over the targets, which have the axes of the logits but `Classes`. A negative one is ignored.
template <PlainAxis Classes, AnyTensor Logits, AnyTensor Targets>
auto cross_entropy(const Logits& logits, const Targets& targets, double smoothing = 0) {
  static_assert(sizeof(detail::Diagnostic<detail::BroadcastTo<Targets, decltype(sum<Classes>(logits))>>) != 0);
  static_assert(sizeof(detail::Diagnostic<detail::BroadcastTo<decltype(sum<Classes>(logits)), Targets>>) != 0);
  const auto count = cast<typename Logits::value_type>(maximum(sum(targets >= 0), 1));
  return definition::cross_entropy<Classes>(logits, targets, smoothing) / count;
}

/// The mean over all elements, from logits and the probabilities that they should give.
auto binary_cross_entropy(const AnyTensor auto& logits, const AnyTensor auto& targets) {
  // Each side of zero has a form that cannot overflow, and both have the right slope at zero.
  const auto positive = logits >= 0;
  return mean(where(positive, logits, 0) - logits * targets + log1p(exp(where(positive, -logits, logits))));
}

auto mean_squared_error(const AnyTensor auto& x, const AnyTensor auto& targets) {
  const auto error = x - targets;
  return mean(error * error);
}

/// KL(target ‖ model) between the softmaxes of two sets of logits, as a mean over the other axes.
template <PlainAxis Classes>
auto kl_divergence(const AnyTensor auto& logits, const AnyTensor auto& target_logits) {
  const auto target = log_softmax<Classes>(target_logits);
  const auto probabilities = exp(target);
  return mean(sum<Classes>(probabilities * where(probabilities == 0, 0, target - log_softmax<Classes>(logits))));
}

}  // namespace heed::nn
