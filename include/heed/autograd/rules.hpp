// The gradient of each operation in terms of others, which is what lets `grad` be differentiated again.
#pragma once

#include <numbers>

#include <heed/autograd/adjoints.hpp>
#include <heed/autograd/fuse.hpp>
#include <heed/autograd/recompute.hpp>

namespace heed::detail {

/// Only a program that calls `grad` compiles these.
template <class T>
class TensorRules {
 protected:
  using Raw = Traced<T>;

 public:
  /// `dy` is the gradient of the current node of `to`.
  TensorRules(Adjoints<T>& adjoints, const Raw& gradient) : to(adjoints), dy(gradient) {}

  /// Whether there was a rule.
  bool apply() {
    return apply_one<AddVjp<T>, UnaryVjp<T>, BinaryVjp<T>, ChooseVjp<T>, SumVjp<T>, ExtremeVjp<T>, ProductVjp<T>,
                     ContractVjp<T>, SoftmaxVjp<false, T>, SoftmaxVjp<true, T>, LookupVjp<T>, ScatterVjp<T>,
                     CumulativeSumVjp<T>, RegionsVjp<T>, RecomputeVjp<T>, FusedVjp<T>>();
  }

 protected:
  Adjoints<T>& to;
  const Raw& dy;

 private:
  template <class... Vjp>
  bool apply_one() {
    return ((to.template vjp<Vjp>() != nullptr && (rule(*to.template vjp<Vjp>()), true)) || ...);
  }

  static Raw plus(const Raw& a, const Raw& b) { return mapped(function::Add(), a, b); }
  static Raw minus(const Raw& a, const Raw& b) { return mapped(function::Subtract(), a, b); }
  static Raw times(const Raw& a, const Raw& b) { return mapped(function::Multiply(), a, b); }
  static Raw over(const Raw& a, const Raw& b) { return mapped(function::Divide(), a, b); }
  static Raw negated(const Raw& x) { return mapped(function::Negate(), x); }
  static Raw number(double value, const Raw& like) { return {everywhere(static_cast<T>(value), like.value.sizes())}; }
  static Array<bool> is_zero(const Raw& x) { return mapped(function::Equal(), x.value, number(0, x).value); }
  /// The sum over all but the first `kept` dimensions, at each element.
  static Raw sums(const Raw& x, int kept) { return spread(reduced(Sum(), x, kept), x.value.sizes()); }

  void rule(const AddVjp<T>& step) {
    to.add(step.da, [&] { return dy; });
    to.add(step.db, [&] { return step.subtracts ? negated(dy) : dy; });
  }

  void rule(const UnaryVjp<T>& step) {
    to.add(step.dx, [&] {
      using namespace function;
      const Raw x = to.input(step.dx, step.input), y = to.output(step.output), one = number(1, x);
      switch (step.opcode) {
        case opcode<Exp>:
          return times(dy, y);
        case opcode<Expm1>:
          return times(dy, plus(y, one));
        case opcode<Log>:
          return over(dy, x);
        case opcode<Log1p>:
          return over(dy, plus(x, one));
        case opcode<Sqrt>:
          return over(dy, plus(y, y));
        case opcode<Sin>:
          return times(dy, mapped(Cos(), x));
        case opcode<Cos>:
          return times(dy, negated(mapped(Sin(), x)));
        case opcode<Tanh>:
          return times(dy, minus(one, times(y, y)));
        case opcode<Sigmoid>:
          return times(dy, times(y, minus(one, y)));
        case opcode<Erf>:
          return times(times(dy, number(2 * std::numbers::inv_sqrtpi, x)), mapped(Exp(), negated(times(x, x))));
        default:
          return times(dy, {step.gradient(one.value, x.value, y.value)});  // it is linear in pieces
      }
    });
  }

  void rule(const BinaryVjp<T>& step) {
    using namespace function;
    const Raw a = to.input(step.da, step.left), b = to.input(step.db, step.right), one = number(1, a);
    to.add(step.da, [&] {
      switch (step.opcode) {
        case opcode<Multiply>:
          return times(dy, b);
        case opcode<Divide>:
          return over(dy, b);
        case opcode<Pow>: {
          // The slope of 0 to the power of 0 is 0, and not 0 times infinity.
          const Array<bool> flat = mapped(And(), is_zero(a), is_zero(b));
          return times(times(dy, b), mapped(Pow(), chosen(flat, one, a), minus(b, one)));
        }
        default:
          return times(dy, {step.left_gradient(one.value, a.value, b.value)});
      }
    });
    to.add(step.db, [&] {
      switch (step.opcode) {
        case opcode<Multiply>:
          return times(dy, a);
        case opcode<Divide>:
          return negated(times(over(dy, b), over(a, b)));
        case opcode<Pow>:
          return times(times(dy, mapped(Pow(), a, b)), mapped(Log(), chosen(is_zero(a), one, a)));
        default:
          return times(dy, {step.right_gradient(one.value, a.value, b.value)});
      }
    });
  }

  void rule(const ChooseVjp<T>& step) {
    to.add(step.da, [&] { return chosen(*step.condition, dy, number(0, dy)); });
    to.add(step.db, [&] { return chosen(*step.condition, number(0, dy), dy); });
  }

  void rule(const SumVjp<T>& step) {
    to.add(step.dx, [&] { return spread(over(dy, number(step.count, dy)), step.dx.slot.sizes()); });
  }

  void rule(const ExtremeVjp<T>& step) {
    to.add(step.dx, [&] {
      return times(spread(dy, step.dx.slot.sizes()),
                   {extreme_gradient(*step.input, *step.output, number(1, dy).value)});
    });
  }

  /// The product of the other elements is that of those which are not zero, times the zeros. One zero keeps its
  /// gradient; several count as a constant, which is exact to the second order.
  void rule(const ProductVjp<T>& step) {
    to.add(step.dx, [&] {
      const Raw x = to.input(step.dx, step.input), zero = number(0, x), one = number(1, x);
      const int kept = dy.value.layout.rank();
      const Raw nonzero = chosen(is_zero(x), one, x), zeros = chosen(is_zero(x), x, zero);
      const Raw counted = chosen(is_zero(x), one, zero), other_zeros = minus(sums(counted, kept), counted);
      const Raw of_zeros = chosen(is_zero(other_zeros), one,
                                  chosen(is_zero(minus(other_zeros, one)), minus(sums(zeros, kept), zeros), zero));
      return times(over(spread(times(dy, reduced(Prod(), nonzero, kept)), x.value.sizes()), nonzero), of_zeros);
    });
  }

  void rule(const ContractVjp<T>& step) {
    to.add(step.da, [&] { return contracted(dy, step.out, to.input(step.db, step.right), step.in_b, step.in_a); });
    to.add(step.db, [&] { return contracted(to.input(step.da, step.left), step.in_a, dy, step.out, step.in_b); });
  }

  template <bool Log>
  void rule(const SoftmaxVjp<Log, T>& step) {
    to.add(step.dx, [&] {
      const Raw y = to.output(step.output);
      const int last = y.value.layout.rank() - 1;
      return Log ? minus(dy, times(mapped(function::Exp(), y), sums(dy, last)))
                 : times(y, minus(dy, sums(times(dy, y), last)));
    });
  }

  void rule(const LookupVjp<T>& step) {
    to.add(step.dx,
           [&] { return scattered(Raw{everywhere<T>(0, step.dx.slot.sizes())}, step.positions, dy, step.plan); });
  }

  void rule(const ScatterVjp<T>& step) {
    to.add(step.dx, [&] { return dy; });
    to.add(step.d_values, [&] { return gathered(dy, step.positions, step.plan, step.d_values.slot.sizes()); });
  }

  void rule(const CumulativeSumVjp<T>& step) {
    to.add(step.dx, [&] { return accumulated(dy, step.dim, !step.backwards); });
  }

  void rule(const RegionsVjp<T>& step) {
    for (std::size_t i = 0; i < step.sinks.size(); ++i)
      to.add(step.sinks[i], [&] { return region_of(dy, step.regions[i]); });
  }

  void rule(const RecomputeVjp<T>& step) { to.seed(step.repeated(), dy); }
  void rule(const FusedVjp<T>& step) { to.seed(step.unfused(), dy); }
};

/// <heed/nn.hpp> adds a better match, whose rules know the layers too.
template <class T>
TensorRules<T> rules_for(const Traced<T>&, ...);
template <class X>
using RulesFor = decltype(rules_for(std::declval<typename X::Raw>(), 0));

}  // namespace heed::detail
