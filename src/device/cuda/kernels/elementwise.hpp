// Fill, copy, and functions of elements.
#pragma once

#include "device/cuda/kernels/operands.hpp"

namespace heed::detail::cuda {

inline void fill(const Fill& job) {
  const Elements y(job.y);
  const Walk<1> walk({job.y.layout});
  std::uint64_t value = 0;
  std::memcpy(&value, job.value, y.type.bytes);
  const Elements bits(ArrayRef{y.base, nullptr, {Elements::Kind::unsigned_integer, y.type.bytes}});
  for_each_index(walk.count, [=] __device__(Index i) { bits.store(walk.at(i)[0], value); });
}

inline void copy(const Copy& job) {
  const Elements y(job.y), x(job.x);
  const Walk<2> walk({job.y.layout, job.x.layout});
  for_each_index(walk.count, [=] __device__(Index i) {
    const Offsets<2> at = walk.at(i);
    copy_element(y.type.bytes, y.base, at[0], x.base, at[1]);
  });
}

namespace functions {

using namespace function;

/// The others take integers as double.
using OnIntegers = Opcodes<Add, Subtract, Multiply, Divide, Maximum, Minimum, Negate, Abs, Relu, Equal, NotEqual, Less,
                           LessEqual, Greater, GreaterEqual, And, Or, Not, Choose, Cast<void>>;

template <class F>
inline constexpr bool takes_integers = OnIntegers::of<F>() != no_opcode;

template <class... F>
bool is_among(int code, Opcodes<F...>) {
  return ((code == opcode<F>) || ...);
}

template <class F, class T>
__device__ T apply([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
  if constexpr (std::is_same_v<F, Cast<void>> || (std::is_integral_v<T> && !takes_integers<F>)) {
    return a;
  } else if constexpr (std::is_same_v<F, Divide>) {
    return a / b;
  } else if constexpr (std::is_same_v<F, Choose>) {
    return a != 0 ? b : c;
  } else if constexpr (std::is_invocable_v<F, T>) {
    return static_cast<T>(F()(a));
  } else if constexpr (std::is_invocable_v<F, T, T>) {
    return static_cast<T>(F()(a, b));
  } else {
    return F()(a, b, c);
  }
}

template <class T, class F, class... Later>
__device__ T evaluate(int code, Opcodes<F, Later...>, T a, T b, T c) {
  if constexpr (sizeof...(Later) > 0) {
    if (code != opcode<F>) return evaluate(code, Opcodes<Later...>(), a, b, c);
  }
  return apply<F>(a, b, c);
}

}  // namespace functions

/// What is wrong with an integer quotient that will have so many bytes.
template <class T>
__device__ ValueFault division_fault([[maybe_unused]] T a, T b, [[maybe_unused]] int bytes) {
  if constexpr (std::is_signed_v<T>) {
    if (b == -1 && a == (bytes == 8 ? INT64_MIN : INT32_MIN)) return ValueFault::quotient_overflow;
  }
  return b == 0 ? ValueFault::zero_divisor : ValueFault::none;
}

template <class T>
void map_as(const Map& job) {
  const int opcode = job.opcode, inputs = job.inputs;
  const ArrayRef &first = job.x[0], &second = job.x[inputs > 1 ? 1 : 0], &third = job.x[inputs - 1];
  const Elements y(job.y), x0(first), x1(second), x2(third);
  const Walk<4> walk({job.y.layout, first.layout, second.layout, third.layout});
  const bool divides_integers = std::is_integral_v<T> && opcode == function::opcode<function::Divide>;
  const Faults faults;
  for_each_index(walk.count, [=] __device__(Index i) {
    const Offsets<4> at = walk.at(i);
    const T a = x0.load<T>(at[1]), b = inputs > 1 ? x1.load<T>(at[2]) : a, c = inputs > 2 ? x2.load<T>(at[3]) : a;
    const ValueFault fault = divides_integers ? division_fault(a, b, y.type.bytes) : ValueFault::none;
    if (fault != ValueFault::none) faults.report(fault);
    const T result = fault == ValueFault::none ? functions::evaluate(opcode, function::All(), a, b, c) : T{0};
    if (!y.store(at[0], result)) faults.report(ValueFault::cast_overflow, static_cast<double>(result));
  });
}

inline void map(const Map& job) {
  if (job.opcode == no_opcode)
    throw Error("the device 'cuda' has no kernel for a function of your own; use heed's own operations, or the CPU");
  const ElementType input = job.x[job.inputs - 1].type;
  const bool keeps_type = input == element_type<float> || functions::is_among(job.opcode, functions::OnIntegers());
  with_widest(keeps_type ? input : element_type<double>, [&](auto zero) { map_as<decltype(zero)>(job); });
}

}  // namespace heed::detail::cuda
