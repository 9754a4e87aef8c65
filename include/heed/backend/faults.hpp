// The errors that depend on the values of a tensor, and so are found by a kernel.
#pragma once

#include <string>

#include <heed/error.hpp>

namespace heed::detail {

enum class ValueFault {
  none,
  no_position,
  cast_overflow,
  zero_divisor,
  quotient_overflow,
  no_probabilities,
  unlike_targets
};

/// For all but `no_position`, whose message names an axis.
[[noreturn, gnu::cold]] inline void throw_fault(ValueFault fault, long double value = 0) {
  switch (fault) {
    case ValueFault::cast_overflow:
      throw Error("cast: " + std::to_string(value) + " does not fit the integer type; use where or clamp first");
    case ValueFault::zero_divisor:
      throw Error("/: an integer was divided by zero; use cast<float> first, or where");
    case ValueFault::quotient_overflow:
      throw Error("/: the quotient is too large for its type");
    case ValueFault::no_probabilities:
      throw Error("categorical: a row's logits give no probabilities; keep one finite, and none NaN");
    default:
      throw UsageError("backward_loss: for R-Drop, the second half of the batch must repeat the targets of the first");
  }
}

}  // namespace heed::detail
