// The one finite-difference check of gradients.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include <heed/autograd.hpp>

#include "catch.hpp"

namespace heed::test {

/// The largest gap between what backward gives each of `leaves` and central differences of a random weighted sum of
/// `function()`, as a multiple of what the arithmetic allows. A right gradient gives less than 1.
template <class T>
double gradient_error(const std::function<detail::Traced<T>()>& function,
                      const std::vector<detail::Traced<T>>& leaves) {
  // This step balances truncation against rounding; both are then a modest multiple of its square.
  const T step = std::cbrt(std::numeric_limits<T>::epsilon());
  const double tolerance = 200.0 * step * step;

  for (const auto& leaf : leaves) leaf.node->gradient = nullptr;
  const detail::Traced<T> output = function();
  if (!output.node) return std::numeric_limits<double>::infinity();
  const auto weights = detail::Array<T>::uninitialised(output.value.sizes());
  for (Index i = 0; i < weights.layout.elements(); ++i) weights.data()[i] = 2 * detail::random_fraction(7, i) - 1;
  output.sink().add(weights);
  detail::backpropagate({output.node.get()});

  const auto loss_with = [&](T& element, T value) {
    const NoGrad no_grad;
    const T original = std::exchange(element, value);
    double loss = 0;
    detail::for_each_element<T, T>([&](double weight, double y) { loss += weight * y; }, weights.ref(),
                                   function().value.ref());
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
    const detail::Array<T> gradient = leaf.sink().zeroed();
    detail::Loop<2>({&leaf.value.layout, &gradient.layout}).outer(0, [&](const auto& at) {
      compare(leaf.value.base()[at[0]], gradient.base()[at[1]]);
    });
  }
  return worst;
}

/// The same for `function(leaves...)`, which returns a Var of any shape and gives the same result on every call. The
/// leaves are nudged in place, so a function may ignore them and use a layer that shares them.
template <class Function, class T, class... Axes, class... Others>
double gradient_error(const Function& function, const Var<T, Axes...>& first, const Others&... others) {
  return gradient_error<T>([&] { return detail::raw(function(first, others...)); },
                           {detail::raw(first), detail::raw(others)...});
}

/// Makes a leaf of each input that is a Tensor, and checks the gradient of `function` with respect to all.
template <class Function, class... Inputs>
void check_gradients(const Function& function, const Inputs&... inputs) {
  CHECK(gradient_error(function, Var(inputs)...) < 1);
}

}  // namespace heed::test
