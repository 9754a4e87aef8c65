// Operations that bring their own gradient.
#pragma once

#include <tuple>

#include <heed/autograd/var.hpp>

namespace heed {
namespace detail {

/// The read-only tensor with the axes of `X`.
template <class X>
using ReadOnly = typename WithAxesOf<typename X::Check, Wrapper<Array<typename X::value_type>, true>>::type;

template <AnyTensor X>
std::tuple<X> as_tuple(const X& gradient) {
  return {gradient};
}
template <class... X>
std::tuple<X...> as_tuple(const std::tuple<X...>& gradients) {
  return gradients;
}

/// Whether a backward function gives each input a gradient with that input's axes.
template <class Gradients, class... X>
struct GradientsCheck;
template <class... G, class... X>
struct GradientsCheck<std::tuple<G...>, X...> {
  static constexpr Plan plan = [] {
    Plan first;
    if constexpr (sizeof...(G) != sizeof...(X)) {
      first.fault = broke<primitive_needs_a_gradient_for_each_input>(text("backward"));
    } else {
      (void)((first.fault = compare(X::shape_constant, G::shape_constant)) || ...);
    }
    return first;
  }();
};

template <class T, class G>
void add_gradient(const Sink<T>& sink, const Array<T>& input, const G& gradient) {
  const Array<T> array = converted<T>(raw(gradient));
  for (int i = 0; i < input.layout.rank(); ++i) {
    expect_size("backward of a primitive", G::shape_constant.leaves[i].name, input.layout[i].size,
                array.layout[i].size);
  }
  sink.add(array);
}

template <class Y, class... X, class T, class Backward, std::size_t... I>
Traced<T> record_primitive(Array<T> y, const Backward& backward, const std::array<Traced<T>, sizeof...(X)>& inputs,
                           std::index_sequence<I...>) {
  if (y.layout.offset != 0 || !y.layout.row_major()) y = copied(y);
  return record(y, {&inputs[I]...}, [&] {
    return [backward, output = Saved(y), sinks = std::array{inputs[I].sink()...},
            saved = std::array{Saved(inputs[I].value)...}](const Array<T>& dy) {
      const auto gradients = as_tuple(
          backward(ReadOnly<Y>(Trusted(), dy), ReadOnly<Y>(Trusted(), *output), ReadOnly<X>(Trusted(), *saved[I])...));
      (add_gradient(sinks[I], *saved[I], std::get<I>(gradients)), ...);
    };
  });
}

}  // namespace detail

/// An operation with a gradient of its own. `forward(x...)` computes a tensor `y` from read-only tensors.
/// `backward(dy, y, x...)` returns the gradient of the one input, or a tuple with one for each, in the input's axes.
/// It is kept until the backward pass, so it should capture by value. The result is a Var if any input is one.
template <class Forward, class Backward, AnyTensor... X>
auto primitive(const Forward& forward, [[maybe_unused]] const Backward& backward, const X&... x) {
  using detail::ReadOnly;
  auto y = forward(ReadOnly<X>(detail::Trusted(), value_of(detail::raw(x)))...);
  if constexpr (!(detail::Variable<X> || ...)) {
    return y;
  } else {
    using Y = decltype(y);
    using T = typename Y::value_type;
    constexpr bool one_type = (std::is_same_v<T, typename X::value_type> && ...);
    static_assert(one_type, "heed: a primitive's inputs and result have one element type; capture other tensors");
    using Gradients = decltype(detail::as_tuple(
        backward(std::declval<ReadOnly<Y>>(), std::declval<ReadOnly<Y>>(), std::declval<ReadOnly<X>>()...)));
    using Check = detail::GradientsCheck<Gradients, X...>;
    if constexpr (detail::fails<Check> || !one_type) {
      return detail::refuse<detail::Placeholder<detail::Traced<T>>>(sizeof(detail::Diagnostic<Check>));
    } else {
      const std::array<detail::Traced<T>, sizeof...(X)> inputs{detail::operand<detail::Traced<T>>(x)...};
      return detail::wrap_like<Y>(
          detail::record_primitive<Y, X...>(detail::raw(y), backward, inputs, std::index_sequence_for<X...>()));
    }
  }
}

}  // namespace heed
