// Clipping gradients by their norm.
#pragma once

#include <heed/optim/parameter_list.hpp>

namespace heed {
namespace detail {

template <class T>
Tensor<double> clip_gradients(std::string_view user, const nn::Parameters<T>& parameters, double max_norm,
                              bool clears) {
  if (!(max_norm > 0)) throw UsageError("clip_grad_norm: the greatest norm must be above 0");
  if (raw(parameters).empty()) throw UsageError(std::string(user) + ": there are no parameters; build the model first");
  std::vector<typename ClipGradients<T>::Gradient> gradients;
  for (const auto& [name, parameter] : raw(parameters)) {
    if (const Sink<T> sink = parameter.leaf.sink())
      gradients.push_back({sink.slot.elements(), sink.zeroed().address()});
  }
  Tensor<double> norm;
  launch(ClipGradients<T>{gradients, max_norm, raw(norm).address(), clears});
  return norm;
}

}  // namespace detail

namespace optim {

/// The length of all gradients, taken as one vector.
template <class T>
double grad_norm(const nn::Parameters<T>& parameters) {
  return detail::clip_gradients("grad_norm", parameters, HUGE_VAL, false).item();
}

/// Scales the gradients down to a norm of `max_norm` if theirs is greater, and returns the norm that they had. If that
/// is not finite they stay as they are, and the caller should skip the step.
template <class T>
double clip_grad_norm(const nn::Parameters<T>& parameters, double max_norm) {
  return detail::clip_gradients("clip_grad_norm", parameters, max_norm, false).item();
}

/// The same for a caller who does not wait to see the norm: if it is not finite, the gradients become zero.
template <class T>
Tensor<double> clip_grad_norm(OnDevice, const nn::Parameters<T>& parameters, double max_norm) {
  return detail::clip_gradients("clip_grad_norm", parameters, max_norm, true);
}

}  // namespace optim
}  // namespace heed
