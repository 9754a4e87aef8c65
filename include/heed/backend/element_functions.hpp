// What elementwise operations do to one element. The autograd layer gives each its derivative.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <type_traits>

#include <heed/error.hpp>

namespace heed::detail {

/// That of a function which is not heed's own, and so runs on the host alone.
inline constexpr int no_opcode = -1;

/// A list of functions. Their places in it are the opcodes by which jobs name them.
template <class... Functions>
struct Opcodes {
  static constexpr int count = sizeof...(Functions);

  template <class Function>
  static constexpr int of() {
    int place = 0;
    return ((std::is_same_v<Function, Functions> || ++place == 0) || ...) ? place : no_opcode;
  }

  template <class... More>
  Opcodes<Functions..., More...> operator+(Opcodes<More...>) const;
};

namespace function {

/// As `static_cast`, but it throws where that is undefined.
template <class To>
struct Cast {
  template <class From>
  To operator()(From value) const {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
      // Both ends are 0 or a power of two, and so exact.
      constexpr auto low = static_cast<From>(std::numeric_limits<To>::min());
      constexpr From end = 2 * static_cast<From>(To{1} << (std::numeric_limits<To>::digits - 1));
      if (!(value - low > -1 && value < end)) {
        throw Error("cast: " + std::to_string(value) + " does not fit the integer type; use where or clamp first");
      }
    }
    return static_cast<To>(value);
  }
};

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

struct MultiplyAdd { template <class T> T operator()(T a, T b, T c) const { return a * b + c; } };
struct Lerp { template <class T> T operator()(T from, T to, T share) const { return from + share * (to - from); } };

// Steps of softmax and of gradients. `g` is the gradient of the result, which is `y`.
struct ExpOfDifference { template <class T> T operator()(T a, T b) const { return std::exp(a - b); } };
struct OneIfEqual { template <class T> T operator()(T a, T b) const { return a == b; } };
struct SoftmaxGradient { template <class T> T operator()(T g, T y, T mean) const { return y * (g - mean); } };
struct LogSoftmaxGradient { template <class T> T operator()(T g, T y, T sum) const { return g - std::exp(y) * sum; } };
template <class F> struct Gradient { template <class T> T operator()(T g, T x, T y) const { return g * slope(F(), x, y); } };
template <class F> struct LeftGradient { template <class T> T operator()(T g, T a, T b) const { return g * slopes(F(), a, b).first; } };
template <class F> struct RightGradient { template <class T> T operator()(T g, T a, T b) const { return g * slopes(F(), a, b).second; } };
// clang-format on

template <class... F>
using WithGradient = Opcodes<F..., Gradient<F>...>;
template <class... F>
using WithGradients = Opcodes<F..., LeftGradient<F>..., RightGradient<F>...>;

/// Those that have a kernel on vectors of float.
using Vectorised =
    decltype(WithGradient<Negate, Abs, Exp, Log, Sqrt, Sin, Cos, Tanh, Sigmoid, Relu, Log1p, Expm1, Erf, Floor, Ceil,
                          Round>() +
             WithGradients<Multiply, Divide, Pow, Maximum, Minimum>() +
             Opcodes<Add, Subtract, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, IsNan, IsFinite, Choose,
                     MultiplyAdd, Lerp, ExpOfDifference, OneIfEqual, SoftmaxGradient, LogSoftmaxGradient>());
/// One opcode serves all casts, as a job has the type of its result.
using All = decltype(Vectorised() + Opcodes<std::logical_and<>, std::logical_or<>, std::logical_not<>, Cast<void>>());

template <class Function>
inline constexpr int opcode = All::of<Function>();
template <class To>
inline constexpr int opcode<Cast<To>> = All::of<Cast<void>>();

}  // namespace function
}  // namespace heed::detail
