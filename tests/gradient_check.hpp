// The finite-difference check of gradients, as an assertion.
#pragma once

#include <heed/nn.hpp>

#include "catch.hpp"

namespace heed::test {

template <class Function, class... Inputs>
void check_gradients(const Function& function, const Inputs&... inputs) {
  CHECK(gradient_error(function, inputs...) < 1);
}

/// Checks `grad` against the backward pass, and its own gradient against finite differences.
template <class Function, class X, class... Others>
void check_second_order(const Function& function, const X& x, const Others&... others) {
  const Var leaf(x);
  leaf.zero_grad();
  const auto loss = sum(sin(function(leaf, Var(others)...)));
  const auto by_rules = grad(loss, leaf);
  loss.backward();
  CHECK(max(abs(by_rules - leaf.grad())).item() < 1e-10);
  check_gradients(
      [&](const auto& first, const auto&... rest) { return grad(sum(sin(function(first, rest...))), first); }, x,
      others...);
}

}  // namespace heed::test
