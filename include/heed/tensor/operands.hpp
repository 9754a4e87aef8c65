// Bringing the operands of one operation to one element type and one kind.
#pragma once

#include <heed/tensor/tensor.hpp>

namespace heed::detail {

template <class X>
concept Operand = AnyTensor<X> || Scalar<X>;

/// A number takes the element type of the tensors beside it, unless that would cut off its fraction or range.
template <class X, class Beside>
struct ElementOf {
  using type = typename X::value_type;
};
template <Scalar X, class Beside>
struct ElementOf<X, Beside> {
  using type = std::conditional_t<std::is_floating_point_v<Beside>, Beside, X>;
};

template <class... X>
using TensorElement = std::common_type_t<typename ElementOf<std::conditional_t<Scalar<X>, bool, X>, bool>::type...>;
template <class... X>
using CommonElement = std::common_type_t<typename ElementOf<X, TensorElement<X...>>::type...>;

/// The untyped type in which `X...` meet: an array, unless the autograd layer says otherwise.
template <class T, class... X>
struct CommonRaw {
  using type = Array<T>;
};

template <class X, class Raw>
concept KeepsItsType = !traced<X> || std::is_same_v<typename X::Raw, Raw>;

/// Whether every Var among `X...` has the element type of `Raw` already.
template <class Raw, class... X>
concept KeepsVars = (KeepsItsType<X, Raw> && ...);

template <class T>
Array<T> as_raw(std::type_identity<Array<T>>, const auto& x) {
  return converted<T>(x);
}

template <class Raw, Operand X>
Raw operand(const X& x) {
  using T = typename Raw::Element;
  if constexpr (Scalar<X>) {
    return as_raw(std::type_identity<Raw>(), Array<T>::full({}, static_cast<T>(x)));
  } else {
    return as_raw(std::type_identity<Raw>(), raw(x));
  }
}

/// For checks, a number is a tensor without axes.
template <class X>
using Shaped = std::conditional_t<Scalar<X>, Tensor<float>, X>;

/// A stand-in for `refuse` that has the right kind and element type.
template <class Raw>
using Placeholder = Handle<Raw, false>;

}  // namespace heed::detail
