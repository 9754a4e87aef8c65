// What elementwise operations do to one element. The autograd layer gives each its derivative.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <heed/error.hpp>

namespace heed::detail::function {

struct Divide {
  template <class T>
  auto operator()(T a, T b) const {
    using Quotient = decltype(a / b);
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) throw Error("/: an integer was divided by zero; use cast<float> first, or where");
      if constexpr (std::is_signed_v<T> && std::is_same_v<T, Quotient>) {
        if (b == -1 && a == std::numeric_limits<T>::min()) throw Error("/: the quotient is too large for its type");
      }
    }
    return a / b;
  }
};

// clang-format off
struct Add { template <class T> auto operator()(T a, T b) const { return a + b; } };
struct Subtract { template <class T> auto operator()(T a, T b) const { return a - b; } };
struct Multiply { template <class T> auto operator()(T a, T b) const { return a * b; } };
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
struct Sigmoid { template <class T> auto operator()(T x) const { return 1 / (1 + std::exp(-decltype(std::exp(x))(x))); } };
struct Relu { template <class T> T operator()(T x) const { return x < T() ? T() : x; } };
struct Log1p { template <class T> auto operator()(T x) const { return std::log1p(x); } };
struct Expm1 { template <class T> auto operator()(T x) const { return std::expm1(x); } };
struct Erf { template <class T> auto operator()(T x) const { return std::erf(x); } };
struct Floor { template <class T> auto operator()(T x) const { return std::floor(x); } };
struct Ceil { template <class T> auto operator()(T x) const { return std::ceil(x); } };
struct Round { template <class T> auto operator()(T x) const { return std::round(x); } };
struct IsNan { template <class T> bool operator()(T x) const { return std::isnan(x); } };
struct IsFinite { template <class T> bool operator()(T x) const { return std::isfinite(x); } };

struct Equal { template <class T> bool operator()(T a, T b) const { return a == b; } };
struct NotEqual { template <class T> bool operator()(T a, T b) const { return a != b; } };
struct Less { template <class T> bool operator()(T a, T b) const { return a < b; } };
struct LessEqual { template <class T> bool operator()(T a, T b) const { return a <= b; } };
struct Greater { template <class T> bool operator()(T a, T b) const { return a > b; } };
struct GreaterEqual { template <class T> bool operator()(T a, T b) const { return a >= b; } };
struct Choose { template <class T> T operator()(bool pick, T a, T b) const { return pick ? a : b; } };

// Steps of softmax and of gradients. `g` is the gradient of the result, which is `y`.
struct ExpOfDifference { template <class T> T operator()(T a, T b) const { return std::exp(a - b); } };
struct OneIfEqual { template <class T> T operator()(T a, T b) const { return a == b; } };
struct SoftmaxGradient { template <class T> T operator()(T g, T y, T mean) const { return y * (g - mean); } };
struct LogSoftmaxGradient { template <class T> T operator()(T g, T y, T sum) const { return g - std::exp(y) * sum; } };
template <class F> struct Gradient { template <class T> T operator()(T g, T x, T y) const { return g * slope(F(), x, y); } };
template <class F> struct LeftGradient { template <class T> T operator()(T g, T a, T b) const { return g * slopes(F(), a, b).first; } };
template <class F> struct RightGradient { template <class T> T operator()(T g, T a, T b) const { return g * slopes(F(), a, b).second; } };
// clang-format on

}  // namespace heed::detail::function
