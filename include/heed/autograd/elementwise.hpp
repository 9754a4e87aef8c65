// The gradients of elementwise operations.
#pragma once

#include <heed/autograd/var.hpp>
#include <heed/tensor/elementwise.hpp>

namespace heed::detail {

/// The gradient of an input, from that of the result and two arrays of the forward pass.
template <class T>
using ElementGradient = Array<T> (*)(const Array<T>&, const Array<T>&, const Array<T>&);

template <class Gradient, class T>
Array<T> element_gradient(const Array<T>& dy, const Array<T>& first, const Array<T>& second) {
  return mapped(Gradient(), dy, first, second);
}

template <class T>
struct UnaryVjp {
  int opcode;
  ElementGradient<T> gradient;
  Sink<T> dx;
  Saved<T> input, output;

  void operator()(const Array<T>& dy) const { dx.take(gradient(dy, *input, *output)); }
};

template <class T>
struct BinaryVjp {
  int opcode;
  ElementGradient<T> left_gradient, right_gradient;
  Sink<T> da, db;
  Saved<T> left, right;

  void operator()(const Array<T>& dy) const {
    if (da) da.take(left_gradient(dy, *left, *right));
    if (db) db.take(right_gradient(dy, *left, *right));
  }
};

template <class T>
struct ChooseVjp {
  Sink<T> da, db;
  Saved<bool> condition;

  void operator()(const Array<T>& dy) const {
    const Array<T> zero = everywhere<T>(0, dy.sizes());
    if (da) da.take(chosen(*condition, dy, zero));
    if (db) db.take(chosen(*condition, zero, dy));
  }
};

template <class To, class From>
struct CastVjp {
  Sink<From> dx;

  void operator()(const Array<To>& dy) const { dx.add(converted<From>(dy)); }
};

template <class Function, class T>
auto mapped(const Function& f, const Traced<T>& x) {
  auto y = mapped(f, x.value);
  if constexpr (std::is_same_v<decltype(y), Array<bool>>) {
    return y;
  } else {
    return record(y, {&x}, [&] {
      return UnaryVjp<T>{function::opcode<Function>, element_gradient<function::Gradient<Function>, T>, x.sink(),
                         x.value, y};
    });
  }
}

template <class Function, class T>
auto mapped(const Function& f, const Traced<T>& a, const Traced<T>& b) {
  using namespace function;
  auto y = mapped(f, a.value, b.value);
  if constexpr (std::is_same_v<decltype(y), Array<bool>>) {
    return y;
  } else if constexpr (among<Function, Add, Subtract>) {
    return record(y, {&a, &b}, [&] { return AddVjp<T>{a.sink(), b.sink(), among<Function, Subtract>}; });
  } else {
    return record(y, {&a, &b}, [&] {
      return BinaryVjp<T>{opcode<Function>,
                          element_gradient<LeftGradient<Function>, T>,
                          element_gradient<RightGradient<Function>, T>,
                          a.sink(),
                          b.sink(),
                          a.value,
                          b.value};
    });
  }
}

template <class T>
Traced<T> chosen(const Array<bool>& condition, const Traced<T>& a, const Traced<T>& b) {
  return record(chosen(condition, a.value, b.value), {&a, &b}, [&] {
    return ChooseVjp<T>{a.sink(), b.sink(), condition};
  });
}

}  // namespace heed::detail

namespace heed {

/// A copy with another element type: a Var if that is floating-point, and else a Tensor.
template <class To, class T, class... Axes>
auto cast(const Var<T, Axes...>& x) {
  static_assert(!detail::NarrowFloat<To>, "heed: a Var holds float or double; cast its value() to 16 bits");
  auto y = cast<To>(x.value());
  if constexpr (std::is_floating_point_v<To>) {
    using Vjp = std::conditional_t<std::is_same_v<To, T>, detail::AddVjp<T>, detail::CastVjp<To, T>>;
    const std::array inputs{&detail::raw(x)};
    return Var<To, Axes...>(detail::Trusted(), detail::record(detail::raw(y), std::span(inputs.data(), 1),
                                                              [&] { return Vjp{inputs[0]->sink()}; }));
  } else {
    return y;
  }
}

}  // namespace heed
