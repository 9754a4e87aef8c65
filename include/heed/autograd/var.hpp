// Tensors that remember how they were computed.
#pragma once

#include <heed/autograd/tape.hpp>
#include <heed/tensor/operands.hpp>

namespace heed {

template <class T, class... Axes>
class Var;

namespace detail {

template <class T, bool ReadOnly>
struct Wrapper<Traced<T>, ReadOnly> {
  template <class... Axes>
  using type = Var<T, Axes...>;
};

template <class X>
concept Variable = AnyTensor<X> && std::is_same_v<typename X::Raw, Traced<typename X::value_type>>;

template <class T, class... X>
  requires(Variable<X> || ...)
struct CommonRaw<T, X...> {
  using type = Traced<T>;
};

template <class T, class U>
Traced<T> as_raw(std::type_identity<Traced<T>>, const Array<U>& constant) {
  return {converted<T>(constant)};
}
template <class T, class U>
Traced<T> as_raw(std::type_identity<Traced<T>>, const Traced<U>& x) {
  static_assert(std::is_same_v<T, U>, "heed: a Var keeps its element type; cast the other operand to it");
  if constexpr (std::is_same_v<T, U>) {
    return x;
  } else {
    return {};
  }
}

template <class T>
const Array<T>& value_of(const Traced<T>& x) {
  return x.value;
}

template <class T, class Change>
Traced<T> relaid(const Traced<T>& x, const Change& change) {
  if (!x.node || !recording) return {relaid(x.value, change)};
  return {relaid(x.value, change), x.node, change(x.slot)};
}

template <class T, class Test>
bool laid_out(const Traced<T>& x, const Test& test) {
  return test(x.value.layout) && (!x.node || test(x.slot));
}

// A `Vjp` is the backward pass of one operation, its vector-Jacobian product. `grad` knows each by its type.

/// Of a sum, a difference or a copy.
template <class T>
struct AddVjp {
  Sink<T> da, db{};
  bool subtracts = false;

  void operator()(const Array<T>& dy) const {
    da.add(dy);
    if (db) subtracts ? db.take(mapped(function::Negate(), dy)) : db.add(dy);
  }
};

template <class T>
Traced<T> copied(const Traced<T>& x) {
  return record(copied(x.value), {&x}, [&] { return AddVjp<T>{x.sink()}; });
}

}  // namespace detail

/// Takes the same operations as a Tensor and records them. Tensors that it meets count as constants.
template <class T, class... Axes>
class Var : public detail::Handle<detail::Traced<T>, false, Axes...> {
  using Base = detail::Handle<detail::Traced<T>, false, Axes...>;
  static_assert(std::is_floating_point_v<T> && !std::is_const_v<T>,
                "heed: a Var holds float or double; use a Tensor for other elements");
  static_assert(sizeof(detail::Diagnostic<detail::ShapeCheck<Axes...>>) != 0);

 public:
  using Base::Base;

  /// A constant that holds `Tensor<T, Axes...>()`.
  Var() : Var(constant(Tensor<T, Axes...>())) {}

  /// A leaf, which collects a gradient. It shares the tensor's elements.
  explicit Var(const Tensor<T, Axes...>& value)
      : Base(detail::Trusted(), detail::Traced<T>::leaf(detail::raw(value))) {}

  /// A variable that has no gradient.
  static Var constant(const Tensor<T, Axes...>& value) { return {detail::Trusted(), {detail::raw(value)}}; }

  /// As for Tensor.
  template <class... Others>
  explicit(detail::fixes_a_size(detail::shape_of<Axes...>, detail::shape_of<Others...>))
      Var(const Var<T, Others...>& other)
      : Base(detail::Trusted(), detail::raw(other)) {
    static_assert(sizeof(detail::Diagnostic<detail::SameAxes<Var, Var<T, Others...>>>) != 0);
    detail::expect_static_sizes("conversion", Base::shape_constant, this->layout());
  }

  Var(const Var&) = default;
  Var(Var&&) noexcept = default;
  Var& operator=(const Var&) & = default;
  Var& operator=(Var&&) & noexcept = default;

  /// The elements, shared. An optimizer writes to these between one backward pass and the next forward pass.
  Tensor<T, Axes...> value() const { return {detail::Trusted(), this->raw_.value}; }

  bool requires_grad() const { return this->raw_.tracked(); }

  /// A copy of what backward passes have added up since `zero_grad`. For a leaf or a view of one. It is
  /// read-only, since a write to it would be lost.
  Tensor<const T, Axes...> grad() const { return {detail::Trusted(), detail::copied(leaf("grad").zeroed())}; }

  void zero_grad() const { leaf("zero_grad").zeroed().fill(0); }

  /// Adds to the gradient of every leaf that this depends on, given the gradient of this.
  void backward(const Tensor<const T, Axes...>& gradient) const {
    if (!requires_grad()) throw Error("backward: this variable depends on no leaf, or was computed under NoGrad");
    const detail::Layout& given = detail::raw(gradient).layout;
    for (int i = 0; i < given.rank(); ++i) {
      detail::expect_size("backward", Base::shape_constant.leaves[i].name, this->layout()[i].size, given[i].size);
    }
    this->raw_.sink().add(detail::raw(gradient));
    detail::backpropagate({this->raw_.node.get()});
  }

  void backward() const {
    static_assert(sizeof(detail::Require < Base::rank == 0 || Base::shape_constant.refused(),
                         detail::backward_needs_no_axes, Axes... >) != 0);
    backward({detail::Trusted(), detail::Array<T>::full({}, 1)});
  }

 private:
  detail::Sink<T> leaf(const std::string& operation) const {
    if (!requires_grad() || !this->raw_.node->leaf()) {
      throw Error(operation +
                  ": this variable keeps no gradient; ask the leaf, which was made with Var(tensor) and is not frozen, "
                  "or call grad(y, x)");
    }
    return this->raw_.sink();
  }
};

template <class T, class... Axes>
Var(const Tensor<T, Axes...>&) -> Var<T, Axes...>;

namespace detail {

/// A Tensor as a constant, or a Var as it is.
template <AnyTensor X>
auto as_var(const X& x) {
  return wrap_like<X>(operand<Traced<typename X::value_type>>(x));
}

/// A parameter that takes the variable `V`, or a Tensor of its axes as a constant.
template <class V>
struct VarOrTensor : V {
  template <AnyTensor X>
  VarOrTensor(const X& x) : V(as_var(x)) {}
};

}  // namespace detail
}  // namespace heed
