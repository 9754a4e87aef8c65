// Gradients as values.
#pragma once

#include <heed/autograd/rules.hpp>

namespace heed {
namespace detail {

template <class Rules, class T>
Traced<T> gradient_of(const Traced<T>& y, const Traced<T>& x, const Traced<T>& dy) {
  if (!x.tracked()) throw Error("grad: x is a constant; make it with Var(tensor) before y is computed");
  if (!y.tracked()) throw Error("grad: y depends on no leaf, or was computed under NoGrad");
  if (x.slot.repeats()) throw Error("grad: x repeats its elements; ask for the gradient of what was repeated");
  Adjoints<T> adjoints(x.node);
  adjoints.seed(y, dy);
  return region_of(adjoints.run([&](const Traced<T>& gradient) { return Rules(adjoints, gradient).apply(); }), x.slot);
}

/// `given` as a variable, once it is seen to have the axes and sizes of `like`.
template <class Like, class Given>
typename Like::Raw shaped_like(std::string_view operation, const Like& like, const Given& given) {
  static_assert(sizeof(Diagnostic<SameAxes<Like, Given>>) != 0);
  expect_same_sizes(operation, like, given);
  return operand<typename Like::Raw>(given);
}

}  // namespace detail

/// The gradient of `sum(y * dy)` with respect to `x`, a leaf or an inner value, with `dy` held fixed. The result is a
/// Var that can be differentiated again, unless NoGrad is in force, under which this is faster. No leaf's own gradient
/// changes. `x` and its views count as one value.
template <detail::Variable Y, detail::Variable X, AnyTensor Dy, class Rules = detail::RulesFor<Y>>
auto grad(const Y& y, const X& x, const Dy& dy) {
  using namespace detail;
  static_assert(sizeof(Require<KeepsVars<typename Y::Raw, X>, var_keeps_its_element_type, Y, X>) != 0);
  return wrap_like<X>(gradient_of<Rules>(raw(y), raw(x), shaped_like("grad", y, dy)));
}

/// The gradient of `y`, which has no axes.
template <detail::Variable Y, detail::Variable X, class Rules = detail::RulesFor<Y>>
auto grad(const Y& y, const X& x) {
  using namespace detail;
  static_assert(sizeof(Require < Y::rank == 0 || Y::shape_constant.refused(), backward_needs_no_axes, Y >) != 0);
  static_assert(sizeof(Require<KeepsVars<typename Y::Raw, X>, var_keeps_its_element_type, Y, X>) != 0);
  return wrap_like<X>(gradient_of<Rules>(raw(y), raw(x), operand<typename Y::Raw>(1)));
}

/// `function(x)`, and how fast it changes as `x` moves along `tangent`: the Jacobian-vector product.
template <class Function, AnyTensor X, AnyTensor Tangent, class Rules = detail::RulesFor<Var<typename X::value_type>>>
auto jvp(const Function& function, const X& x, const Tangent& tangent) {
  using namespace detail;
  using Raw = Traced<typename X::value_type>;
  const Recording on(true);
  const Raw given = operand<Raw>(x);
  const auto input = wrap_like<X>(given.tracked() ? copied(given) : Raw::leaf(copied(given.value)));
  auto y = function(input);
  // The gradient is linear in that of the result, so its own gradient by that is the product that is wanted.
  const Raw dy = Raw::leaf(Array<typename X::value_type>::full(raw(y).value.sizes(), 0));
  const Raw dx = gradient_of<Rules>(raw(y), raw(input), dy);
  const Raw change = dx.tracked() ? gradient_of<Rules>(dx, dy, shaped_like("jvp", input, tangent)) : Raw{dy.value};
  return std::pair(y, wrap_like<decltype(y)>(change));
}

}  // namespace heed
