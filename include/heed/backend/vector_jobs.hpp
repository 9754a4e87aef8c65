// The jobs behind the ordinary operations on tensors of float.
#pragma once

#include <heed/backend/element_functions.hpp>
#include <heed/backend/index.hpp>

namespace heed::detail {

/// A whole number of vectors on every instruction set.
inline constexpr Index vector_block = 16;

/// `count` is a multiple of `vector_block`. An input with a step of 0 is one block, which repeats. `y` may be an input.
struct MapRun {
  Index count = 0;
  void* y = nullptr;
  const void* x[3]{};
  Index steps[3]{};
};

/// y = Function(x...), element by element.
template <class Function, class Result, class... Inputs>
struct Map : MapRun {};

/// Folds each row into `totals[row * totals_stride]`, or if `by_column` each element into that plus its column.
template <class Function, class Total>
struct Fold {
  Index rows = 0, columns = 0;
  const float* x = nullptr;
  Index x_stride = 0;
  Total* totals = nullptr;
  Index totals_stride = 0;
  bool by_column = false;
};

/// The position in each row of its first `Maximum` or `Minimum`, or of its first NaN. There is at least one column.
template <class Function>
struct FindExtreme {
  Index rows = 0, columns = 0;
  const float* x = nullptr;
  Index* positions = nullptr;
};

/// The softmax of each row, or its logarithm.
template <bool Log>
struct SoftmaxRows {
  Index rows = 0, columns = 0;
  const float* x = nullptr;
  float* y = nullptr;
};

/// From the gradient of `y`, a softmax of rows, that of its input.
struct SoftmaxGradientRows {
  Index rows = 0, columns = 0;
  const float *gradient = nullptr, *y = nullptr;
  float* dx = nullptr;
};

template <class Job>
struct Slot;

template <class... Jobs>
struct JobSlots : Slot<Jobs>... {};

template <class... Groups>
struct JobGroups : Groups... {};

namespace function {

template <class... F>
using UnarySlots = JobSlots<Map<F, float, float>..., Map<Gradient<F>, float, float, float, float>...>;
template <class... F>
using BinarySlots = JobSlots<Map<F, float, float, float>..., Map<LeftGradient<F>, float, float, float, float>...,
                             Map<RightGradient<F>, float, float, float, float>...>;
template <class... F>
using ComparisonSlots = JobSlots<Map<F, bool, float, float>...>;

/// A slot for each of the jobs above that has a kernel.
using VectorSlots = JobGroups<
    UnarySlots<Negate, Abs, Exp, Log, Sqrt, Sin, Cos, Tanh, Sigmoid, Relu, Log1p, Expm1, Erf, Floor, Ceil, Round>,
    BinarySlots<Multiply, Divide, Pow, Maximum, Minimum>,
    ComparisonSlots<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual>,
    JobSlots<Map<Add, float, float, float>, Map<Subtract, float, float, float>, Map<IsNan, bool, float>,
             Map<IsFinite, bool, float>, Map<Choose, float, bool, float, float>,
             Map<ExpOfDifference, float, float, float>, Map<OneIfEqual, float, float, float>,
             Map<SoftmaxGradient, float, float, float, float>, Map<LogSoftmaxGradient, float, float, float, float>,
             Fold<Add, double>, Fold<Multiply, double>, Fold<Maximum, float>, Fold<Minimum, float>,
             FindExtreme<Maximum>, FindExtreme<Minimum>, SoftmaxRows<false>, SoftmaxRows<true>, SoftmaxGradientRows>>;

}  // namespace function
}  // namespace heed::detail
