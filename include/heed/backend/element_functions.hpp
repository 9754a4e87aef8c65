// What elementwise operations do to one element, and their derivatives.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <type_traits>

#include <heed/backend/faults.hpp>
#include <heed/backend/float16.hpp>

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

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

/// Whether `static_cast<To>(value)` is defined.
template <class To, class From>
HEED_HOST_DEVICE bool fits([[maybe_unused]] From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    // Both ends are 0 or a power of two, and so exact.
    constexpr From end = 2 * static_cast<From>(To{1} << (std::numeric_limits<To>::digits - 1));
    return value - (std::is_signed_v<To> ? -end : 0) > -1 && value < end;
  } else {
    return true;
  }
}

/// As `static_cast`, but it throws where that is undefined.
template <class To>
struct Cast {
  template <class From>
  To operator()(From value) const {
    if (!fits<To, Computed<From>>(value)) throw_fault(ValueFault::cast_overflow, static_cast<long double>(value));
    return static_cast<To>(static_cast<Computed<From>>(value));
  }
};

struct Divide {
  template <class T>
  auto operator()(T a, T b) const {
    using Quotient = decltype(a / b);
    if constexpr (std::is_integral_v<T>) {
      if (b == 0) throw_fault(ValueFault::zero_divisor);
      if constexpr (std::is_signed_v<T> && std::is_same_v<T, Quotient>) {
        if (b == -1 && a == std::numeric_limits<T>::min()) throw_fault(ValueFault::quotient_overflow);
      }
    }
    return a / b;
  }
};

template <class T>
HEED_HOST_DEVICE bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

// clang-format off
struct Add { template <class T> HEED_HOST_DEVICE auto operator()(T a, T b) const { return a + b; } };
struct Subtract { template <class T> HEED_HOST_DEVICE auto operator()(T a, T b) const { return a - b; } };
struct Multiply { template <class T> HEED_HOST_DEVICE auto operator()(T a, T b) const { return a * b; } };
struct Pow { template <class T> HEED_HOST_DEVICE auto operator()(T a, T b) const { return std::pow(a, b); } };
struct Maximum { template <class T> HEED_HOST_DEVICE T operator()(T a, T b) const { return a < b || is_nan(b) ? b : a; } };
struct Minimum { template <class T> HEED_HOST_DEVICE T operator()(T a, T b) const { return b < a || is_nan(b) ? b : a; } };

struct Negate { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return -x; } };
struct Abs { template <class T> HEED_HOST_DEVICE T operator()(T x) const { return x <= T() ? static_cast<T>(T() - x) : x; } };
struct Exp { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::exp(x); } };
struct Log { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::log(x); } };
struct Sqrt { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::sqrt(x); } };
struct Sin { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::sin(x); } };
struct Cos { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::cos(x); } };
struct Tanh { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::tanh(x); } };
struct Sigmoid { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return 1 / (1 + std::exp(-decltype(std::exp(x))(x))); } };
struct Relu { template <class T> HEED_HOST_DEVICE T operator()(T x) const { return x < T() ? T() : x; } };
struct Log1p { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::log1p(x); } };
struct Expm1 { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::expm1(x); } };
struct Erf { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::erf(x); } };
struct Floor { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::floor(x); } };
struct Ceil { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::ceil(x); } };
struct Round { template <class T> HEED_HOST_DEVICE auto operator()(T x) const { return std::round(x); } };
struct IsNan { template <class T> HEED_HOST_DEVICE bool operator()(T x) const { return std::isnan(x); } };
struct IsFinite { template <class T> HEED_HOST_DEVICE bool operator()(T x) const { return std::isfinite(x); } };

struct Equal { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a == b; } };
struct NotEqual { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a != b; } };
struct Less { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a < b; } };
struct LessEqual { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a <= b; } };
struct Greater { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a > b; } };
struct GreaterEqual { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a >= b; } };
struct And { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a && b; } };
struct Or { template <class T> HEED_HOST_DEVICE bool operator()(T a, T b) const { return a || b; } };
struct Not { template <class T> HEED_HOST_DEVICE bool operator()(T x) const { return !x; } };
struct Choose { template <class T> HEED_HOST_DEVICE T operator()(bool pick, T a, T b) const { return pick ? a : b; } };

struct MultiplyAdd { template <class T> HEED_HOST_DEVICE T operator()(T a, T b, T c) const { return a * b + c; } };
struct Lerp { template <class T> HEED_HOST_DEVICE T operator()(T from, T to, T share) const { return from + share * (to - from); } };

// The derivative of y = f(x), and the two of y = f(a, b).
template <class T> HEED_HOST_DEVICE T slope(Negate, T, T) { return -1; }
template <class T> HEED_HOST_DEVICE T slope(Abs, T x, T) { return static_cast<T>((x > 0) - (x < 0)); }
template <class T> HEED_HOST_DEVICE T slope(Exp, T, T y) { return y; }
template <class T> HEED_HOST_DEVICE T slope(Log, T x, T) { return 1 / x; }
template <class T> HEED_HOST_DEVICE T slope(Sqrt, T, T y) { return 1 / (2 * y); }
template <class T> HEED_HOST_DEVICE T slope(Sin, T x, T) { return std::cos(x); }
template <class T> HEED_HOST_DEVICE T slope(Cos, T x, T) { return -std::sin(x); }
template <class T> HEED_HOST_DEVICE T slope(Tanh, T, T y) { return 1 - y * y; }
template <class T> HEED_HOST_DEVICE T slope(Sigmoid, T, T y) { return y * (1 - y); }
template <class T> HEED_HOST_DEVICE T slope(Relu, T x, T) { return x > 0; }
template <class T> HEED_HOST_DEVICE T slope(Log1p, T x, T) { return 1 / (1 + x); }
template <class T> HEED_HOST_DEVICE T slope(Expm1, T, T y) { return y + 1; }
template <class T> HEED_HOST_DEVICE T slope(Erf, T x, T) { return 2 * std::numbers::inv_sqrtpi_v<T> * std::exp(-x * x); }
template <class T> HEED_HOST_DEVICE T slope(Floor, T, T) { return 0; }
template <class T> HEED_HOST_DEVICE T slope(Ceil, T, T) { return 0; }
template <class T> HEED_HOST_DEVICE T slope(Round, T, T) { return 0; }

template <class T> struct Slopes { T left, right; };
template <class T> HEED_HOST_DEVICE Slopes<T> slopes(Multiply, T a, T b) { return {b, a}; }
template <class T> HEED_HOST_DEVICE Slopes<T> slopes(Divide, T a, T b) { return {1 / b, -a / b / b}; }
template <class T> HEED_HOST_DEVICE Slopes<T> slopes(Maximum, T a, T b) { return {a == b ? T(0.5) : a > b, a == b ? T(0.5) : a < b}; }
template <class T> HEED_HOST_DEVICE Slopes<T> slopes(Minimum, T a, T b) { return slopes(Maximum(), b, a); }
template <class T> HEED_HOST_DEVICE Slopes<T> slopes(Pow, T a, T b) {
  return {b == 0 ? 0 : b * std::pow(a, b - 1), a == 0 ? 0 : std::pow(a, b) * std::log(a)};
}

// Steps of softmax and of gradients. `g` is the gradient of the result, which is `y`.
struct ExpOfDifference { template <class T> HEED_HOST_DEVICE T operator()(T a, T b) const { return std::exp(a - b); } };
struct OneIfEqual { template <class T> HEED_HOST_DEVICE T operator()(T a, T b) const { return a == b; } };
struct SoftmaxGradient { template <class T> HEED_HOST_DEVICE T operator()(T g, T y, T mean) const { return y * (g - mean); } };
struct LogSoftmaxGradient { template <class T> HEED_HOST_DEVICE T operator()(T g, T y, T sum) const { return g - std::exp(y) * sum; } };
template <class F> struct Gradient { template <class T> HEED_HOST_DEVICE T operator()(T g, T x, T y) const { return g * slope(F(), x, y); } };
template <class F> struct LeftGradient { template <class T> HEED_HOST_DEVICE T operator()(T g, T a, T b) const { return g * slopes(F(), a, b).left; } };
template <class F> struct RightGradient { template <class T> HEED_HOST_DEVICE T operator()(T g, T a, T b) const { return g * slopes(F(), a, b).right; } };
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
using All = decltype(Vectorised() + Opcodes<And, Or, Not, Cast<void>>());

template <class Function>
inline constexpr int opcode = All::of<Function>();
template <class To>
inline constexpr int opcode<Cast<To>> = All::of<Cast<void>>();

}  // namespace function
}  // namespace heed::detail

#undef HEED_HOST_DEVICE
