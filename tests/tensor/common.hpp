// What the tests of tensors share.
#pragma once

#include <numeric>
#include <vector>

#include <heed/tensor.hpp>

#include "catch.hpp"

namespace heed::test {

using namespace heed::axes;
using Floats = std::vector<float>;
using Indices = std::vector<Index>;
using Bools = std::vector<bool>;

/// 0, 1, 2 and so on in row-major order.
template <class T = float, class... Axes>
Tensor<T, Axes...> counting(Axes... axes) {
  std::vector<T> values((Index{1} * ... * axes.size()));
  std::iota(values.begin(), values.end(), T());
  return Tensor<T, Axes...>::from(values, axes...);
}

template <class Expected, class Got>
constexpr bool is(const Got&) {
  return std::is_same_v<Expected, Got>;
}

template <class A, class B>
bool shares_storage(const A& a, const B& b) {
  return detail::raw(a).storage == detail::raw(b).storage;
}

/// The message of the `Thrown` that `function` throws.
template <class Thrown = ShapeError, class Function>
std::string fault(const Function& function) {
  try {
    function();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace heed::test
