// Arithmetic, comparisons and functions of elements, broadcast by name.
#pragma once

#include <functional>

#include <heed/tensor/functions.hpp>
#include <heed/tensor/operands.hpp>

namespace heed {
namespace detail {

template <class T>
Array<T> chosen(const Array<bool>& condition, const Array<T>& a, const Array<T>& b) {
  return mapped(function::Choose(), condition, a, b);
}

/// A type that is no Tensor or Var, and does the elementwise operations by its own `map_elements(function, x...)`.
template <class X>
concept MapsElements = requires { X::maps_elements; };
template <class X>
concept Elementwise = AnyTensor<X> || MapsElements<X>;
template <class X>
concept ElementwiseOperand = Elementwise<X> || Scalar<X>;

template <class A, class B>
concept Operands = ElementwiseOperand<A> && ElementwiseOperand<B> && (Elementwise<A> || Elementwise<B>);

/// Two tensors that need no lining up: they have one type, and no unit axis to drop.
template <class Raw, class A, class B>
concept Alike = std::is_same_v<A, B> && std::is_same_v<typename A::Raw, Raw> &&
                Broadcast<A, B>::plan.out.leaves.count == A::shape_constant.leaves.count;

template <class Function, class X>
auto unary(const X& x) {
  return wrap_like<X>(mapped(Function(), computed(raw(x))));
}

template <class Function, MapsElements X>
auto unary(const X& x) {
  return X::map_elements(Function(), x);
}

template <class Function, class A, class B>
  requires MapsElements<A> || MapsElements<B>
auto binary(std::string_view, const A& a, const B& b) {
  return std::conditional_t<MapsElements<A>, A, B>::map_elements(Function(), a, b);
}

template <class Function, class A, class B>
auto binary(std::string_view name, const A& a, const B& b) {
  using Raw = typename CommonRaw<Computed<CommonElement<A, B>>, A, B>::type;
  using Check = Broadcast<Shaped<A>, Shaped<B>>;
  static_assert(sizeof(Require<KeepsVars<Raw, A, B>, var_keeps_its_element_type, A, B>) != 0);
  if constexpr (fails<Check> || !KeepsVars<Raw, A, B>) {
    return refuse<Placeholder<decltype(mapped(Function(), Raw(), Raw()))>>(sizeof(Diagnostic<Check>));
  } else if constexpr (Alike<Raw, A, B>) {
    expect_same_sizes(name, a, b);
    return wrap<Check>(mapped(Function(), raw(a), raw(b)));
  } else {
    const Raw x = operand<Raw>(a);
    const Raw y = operand<Raw>(b);
    if constexpr (Scalar<A> || Scalar<B>) {
      // A number leaves the axes as they are, unit axes too.
      const Sizes sizes = value_of(Scalar<A> ? y : x).sizes();
      Dims none;
      while (none.count < sizes.count) none.push(-1);
      return wrap_like<std::conditional_t<Scalar<A>, B, A>>(
          mapped(Function(), Scalar<A> ? stretched(x, none, sizes) : x, Scalar<B> ? stretched(y, none, sizes) : y));
    } else {
      const Sizes sizes = common_sizes<2>(name, Check::plan, {&value_of(x).layout, &value_of(y).layout});
      return wrap<Check>(
          mapped(Function(), stretched(x, Check::plan.dims[0], sizes), stretched(y, Check::plan.dims[1], sizes)));
    }
  }
}

}  // namespace detail

// Either operand may be a number. Elements of different types meet in their common type.
// clang-format off
template <class A, class B> requires detail::Operands<A, B>
auto operator+(const A& a, const B& b) { return detail::binary<detail::function::Add>("+", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator-(const A& a, const B& b) { return detail::binary<detail::function::Subtract>("-", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator*(const A& a, const B& b) { return detail::binary<detail::function::Multiply>("*", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator/(const A& a, const B& b) { return detail::binary<detail::function::Divide>("/", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto pow(const A& a, const B& b) { return detail::binary<detail::function::Pow>("pow", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto maximum(const A& a, const B& b) { return detail::binary<detail::function::Maximum>("maximum", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto minimum(const A& a, const B& b) { return detail::binary<detail::function::Minimum>("minimum", a, b); }

template <class A, class B> requires detail::Operands<A, B>
auto operator==(const A& a, const B& b) { return detail::binary<detail::function::Equal>("==", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator!=(const A& a, const B& b) { return detail::binary<detail::function::NotEqual>("!=", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator<(const A& a, const B& b) { return detail::binary<detail::function::Less>("<", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator<=(const A& a, const B& b) { return detail::binary<detail::function::LessEqual>("<=", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator>(const A& a, const B& b) { return detail::binary<detail::function::Greater>(">", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator>=(const A& a, const B& b) { return detail::binary<detail::function::GreaterEqual>(">=", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator&&(const A& a, const B& b) { return detail::binary<detail::function::And>("&&", a, b); }
template <class A, class B> requires detail::Operands<A, B>
auto operator||(const A& a, const B& b) { return detail::binary<detail::function::Or>("||", a, b); }

template <detail::Elementwise X> auto operator!(const X& x) { return detail::unary<detail::function::Not>(x); }
template <detail::Elementwise X> auto operator-(const X& x) { return detail::unary<detail::function::Negate>(x); }
template <detail::Elementwise X> auto abs(const X& x) { return detail::unary<detail::function::Abs>(x); }
template <detail::Elementwise X> auto exp(const X& x) { return detail::unary<detail::function::Exp>(x); }
template <detail::Elementwise X> auto log(const X& x) { return detail::unary<detail::function::Log>(x); }
template <detail::Elementwise X> auto sqrt(const X& x) { return detail::unary<detail::function::Sqrt>(x); }
template <detail::Elementwise X> auto sin(const X& x) { return detail::unary<detail::function::Sin>(x); }
template <detail::Elementwise X> auto cos(const X& x) { return detail::unary<detail::function::Cos>(x); }
template <detail::Elementwise X> auto tanh(const X& x) { return detail::unary<detail::function::Tanh>(x); }
template <detail::Elementwise X> auto sigmoid(const X& x) { return detail::unary<detail::function::Sigmoid>(x); }
template <detail::Elementwise X> auto relu(const X& x) { return detail::unary<detail::function::Relu>(x); }
template <detail::Elementwise X> auto log1p(const X& x) { return detail::unary<detail::function::Log1p>(x); }
template <detail::Elementwise X> auto expm1(const X& x) { return detail::unary<detail::function::Expm1>(x); }
template <detail::Elementwise X> auto erf(const X& x) { return detail::unary<detail::function::Erf>(x); }
template <detail::Elementwise X> auto floor(const X& x) { return detail::unary<detail::function::Floor>(x); }
template <detail::Elementwise X> auto ceil(const X& x) { return detail::unary<detail::function::Ceil>(x); }
template <detail::Elementwise X> auto round(const X& x) { return detail::unary<detail::function::Round>(x); }
template <detail::Elementwise X> auto isnan(const X& x) { return detail::unary<detail::function::IsNan>(x); }
template <detail::Elementwise X> auto isfinite(const X& x) { return detail::unary<detail::function::IsFinite>(x); }
// clang-format on

/// The remainder of integers, with the sign of `a`, as in C++.
template <class A, class B>
  requires detail::Operands<A, B>
auto operator%(const A& a, const B& b) {
  using T = detail::CommonElement<A, B>;
  static_assert(sizeof(detail::Require<std::is_integral_v<T>, detail::remainder_needs_integers, T>) != 0);
  return a - a / b * b;
}

// These explain that no operation changes its input.
// clang-format off
template <AnyTensor X, class Y> void operator+=(const X&, const Y&) { (void)sizeof(detail::no_compound_assignment<Y>); }
template <AnyTensor X, class Y> void operator-=(const X&, const Y&) { (void)sizeof(detail::no_compound_assignment<Y>); }
template <AnyTensor X, class Y> void operator*=(const X&, const Y&) { (void)sizeof(detail::no_compound_assignment<Y>); }
template <AnyTensor X, class Y> void operator/=(const X&, const Y&) { (void)sizeof(detail::no_compound_assignment<Y>); }
// clang-format on

/// Each bound may be a number or a tensor.
template <detail::Elementwise X, detail::ElementwiseOperand Low, detail::ElementwiseOperand High>
auto clamp(const X& x, const Low& low, const High& high) {
  return minimum(maximum(x, low), high);
}

/// `a` where the condition holds and `b` elsewhere. Either may be a number.
template <AnyTensor Condition, detail::Operand A, detail::Operand B>
auto where(const Condition& condition, const A& a, const B& b) {
  using Raw = typename detail::CommonRaw<detail::CommonElement<A, B>, A, B>::type;
  // The values lead, so that the result keeps their order when the condition has the same axes.
  using Check = detail::Broadcast<detail::Shaped<A>, detail::Shaped<B>, Condition>;
  static_assert(sizeof(detail::Require<detail::KeepsVars<Raw, A, B>, detail::var_keeps_its_element_type, A, B>) != 0);
  if constexpr (detail::fails<Check> || !detail::KeepsVars<Raw, A, B>) {
    return detail::refuse<detail::Placeholder<Raw>>(sizeof(detail::Diagnostic<Check>));
  } else {
    const auto pick = detail::converted<bool>(value_of(detail::raw(condition)));
    const Raw x = detail::operand<Raw>(a);
    const Raw y = detail::operand<Raw>(b);
    const auto& dims = Check::plan.dims;
    const detail::Sizes sizes =
        detail::common_sizes<3>("where", Check::plan, {&value_of(x).layout, &value_of(y).layout, &pick.layout});
    return detail::wrap<Check>(
        chosen(stretched(pick, dims[2], sizes), stretched(x, dims[0], sizes), stretched(y, dims[1], sizes)));
  }
}

template <detail::MapsElements Condition, detail::ElementwiseOperand A, detail::ElementwiseOperand B>
auto where(const Condition& condition, const A& a, const B& b) {
  return Condition::map_elements(detail::function::Choose(), condition, a, b);
}

/// A copy with another element type. Throws Error if that is an integer and an element is NaN or out of its range.
template <class To, class T, class... Axes>
Tensor<To, Axes...> cast(const Tensor<T, Axes...>& x) {
  return {detail::Trusted(), detail::converted_copy<std::remove_const_t<To>>(detail::raw(x))};
}

/// Applies a function of one element. It records no gradient, and runs on the CPU alone.
template <class Function, class T, class... Axes>
auto map(const Tensor<T, Axes...>& x, const Function& function) {
  const auto call = [&function](std::remove_const_t<T> element) { return function(element); };
  return detail::wrap_like<Tensor<T, Axes...>>(detail::mapped(call, detail::raw(x)));
}

}  // namespace heed
