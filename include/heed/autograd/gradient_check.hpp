// Checking gradients against finite differences.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include <heed/autograd/var.hpp>

namespace heed {
namespace detail {

template <class T>
double worst_gradient_error(const std::function<Traced<T>()>& function, const std::vector<Traced<T>>& leaves) {
  // This step balances truncation against rounding; both are then a modest multiple of its square.
  const T step = std::cbrt(std::numeric_limits<T>::epsilon());
  const double tolerance = 200.0 * step * step;

  for (const auto& leaf : leaves) {
    if (!leaf.tracked() || !leaf.node->leaf()) throw Error("gradient_error: each input must be a tensor or a leaf");
    leaf.sink().zeroed().fill(0);
  }
  const Traced<T> output = function();
  if (!output.node) return std::numeric_limits<double>::infinity();
  const auto weights = Array<T>::uninitialised(output.value.sizes());
  for (Index i = 0; i < weights.layout.elements(); ++i) weights.data()[i] = 2 * random_fraction(7, i) - 1;
  output.sink().add(weights);
  backpropagate({output.node.get()});

  const auto loss_with = [&](T& element, T value) {
    const T original = std::exchange(element, value);
    double loss = 0;
    for_each_element<T, T>([&](double weight, double y) { loss += weight * y; }, weights.ref(), function().value.ref());
    element = original;
    return loss;
  };
  double worst = 0;
  const auto compare = [&](T& element, double analytic) {
    const T above = element + step;
    const T below = element - step;
    const double numeric = (loss_with(element, above) - loss_with(element, below)) / (above - below);
    const double error = std::abs(numeric - analytic) / (1 + std::abs(numeric)) / tolerance;
    worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
  };
  for (const auto& leaf : leaves) {
    const Array<T> gradient = leaf.sink().zeroed();
    Loop<2>({&leaf.value.layout, &gradient.layout}).outer(0, [&](const auto& at) {
      compare(leaf.value.base()[at[0]], gradient.base()[at[1]]);
    });
  }
  return worst;
}

}  // namespace detail

/// The largest gap between the gradients that backward gives the inputs and central differences, as a multiple of what
/// rounding allows: a right gradient gives less than 1. `function(inputs...)` gets Vars, returns one of any shape, and
/// gives the same result each time. Inputs are tensors or leaves on the CPU. They are nudged in place, so a function
/// may also reach them through a layer. The leaves' gradients are overwritten.
template <class Function, AnyTensor First, AnyTensor... Others>
double gradient_error(const Function& function, const First& first, const Others&... others) {
  return [&](const auto&... leaves) {
    return detail::worst_gradient_error<typename First::value_type>([&] { return detail::raw(function(leaves...)); },
                                                                    {detail::raw(leaves)...});
  }(Var(first), Var(others)...);
}

}  // namespace heed
