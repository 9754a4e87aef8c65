// What elementwise operations do to one element. The autograd floor gives each its derivative.
#pragma once

#include <cmath>
#include <string_view>

namespace heed::detail::function {

// clang-format off
struct Add { template <class T> auto operator()(T a, T b) const { return a + b; } };
struct Subtract { template <class T> auto operator()(T a, T b) const { return a - b; } };
struct Multiply { template <class T> auto operator()(T a, T b) const { return a * b; } };
struct Divide { template <class T> auto operator()(T a, T b) const { return a / b; } };
struct Pow { template <class T> auto operator()(T a, T b) const { return std::pow(a, b); } };
struct Maximum { template <class T> T operator()(T a, T b) const { return a < b || std::isnan(b) ? b : a; } };
struct Minimum { template <class T> T operator()(T a, T b) const { return b < a || std::isnan(b) ? b : a; } };

struct Negate { template <class T> auto operator()(T x) const { return -x; } };
struct Abs { template <class T> T operator()(T x) const { return x <= T() ? static_cast<T>(T() - x) : x; } };
struct Exp { template <class T> auto operator()(T x) const { return std::exp(x); } };
struct Log { template <class T> auto operator()(T x) const { return std::log(x); } };
struct Sqrt { template <class T> auto operator()(T x) const { return std::sqrt(x); } };
struct Sin { template <class T> auto operator()(T x) const { return std::sin(x); } };
struct Cos { template <class T> auto operator()(T x) const { return std::cos(x); } };
struct Tanh { template <class T> auto operator()(T x) const { return std::tanh(x); } };
struct Sigmoid { template <class T> auto operator()(T x) const { return 1 / (1 + std::exp(-x)); } };
struct Relu { template <class T> T operator()(T x) const { return x < T() ? T() : x; } };
// clang-format on

}  // namespace heed::detail::function
