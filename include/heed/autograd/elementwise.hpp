// The gradients of elementwise operations.
#pragma once

#include <heed/autograd/var.hpp>
#include <heed/tensor/elementwise.hpp>

namespace heed::detail {

template <class Function, class T>
auto mapped(const Function& f, const Traced<T>& x) {
  auto y = mapped(f, x.value);
  if constexpr (std::is_same_v<decltype(y), Array<bool>>) {
    return y;
  } else {
    return record(y, {&x}, [&] {
      return [dx = x.sink(), input = Saved(x.value), output = Saved(y)](const Array<T>& dy) {
        dx.take(mapped(function::Gradient<Function>(), dy, *input, *output));
      };
    });
  }
}

template <class Function, class T>
auto mapped(const Function& f, const Traced<T>& a, const Traced<T>& b) {
  auto y = mapped(f, a.value, b.value);
  if constexpr (std::is_same_v<decltype(y), Array<bool>>) {
    return y;
  } else if constexpr (std::is_same_v<Function, function::Add> || std::is_same_v<Function, function::Subtract>) {
    return record(y, {&a, &b}, [&] {
      return [da = a.sink(), db = b.sink()](const Array<T>& dy) {
        da.add(dy);
        if constexpr (std::is_same_v<Function, function::Add>) {
          db.add(dy);
        } else if (db) {
          db.take(mapped(function::Negate(), dy));
        }
      };
    });
  } else {
    return record(y, {&a, &b}, [&] {
      return [da = a.sink(), db = b.sink(), left = Saved(a.value), right = Saved(b.value)](const Array<T>& dy) {
        if (da) da.take(mapped(function::LeftGradient<Function>(), dy, *left, *right));
        if (db) db.take(mapped(function::RightGradient<Function>(), dy, *left, *right));
      };
    });
  }
}

template <class T>
Traced<T> chosen(const Array<bool>& condition, const Traced<T>& a, const Traced<T>& b) {
  return record(chosen(condition, a.value, b.value), {&a, &b}, [&] {
    return [da = a.sink(), db = b.sink(), saved = Saved(condition)](const Array<T>& dy) {
      const Array<T> zero = everywhere<T>(0, dy.sizes());
      if (da) da.take(chosen(*saved, dy, zero));
      if (db) db.take(chosen(*saved, zero, dy));
    };
  });
}

}  // namespace heed::detail

namespace heed {

/// A copy with another element type: a Var if that is floating-point, and else a Tensor.
template <class To, class T, class... Axes>
auto cast(const Var<T, Axes...>& x) {
  auto y = cast<To>(x.value());
  if constexpr (std::is_floating_point_v<To>) {
    const std::array inputs{&detail::raw(x)};
    return Var<To, Axes...>(detail::Trusted(), detail::record(detail::raw(y), std::span(inputs.data(), 1), [&] {
                              return [dx = inputs[0]->sink()](const detail::Array<To>& dy) {
                                dx.add(detail::converted<T>(dy));
                              };
                            }));
  } else {
    return y;
  }
}

}  // namespace heed
