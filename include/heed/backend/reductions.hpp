// What reductions do to one element.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <heed/backend/element_functions.hpp>
#include <heed/backend/index.hpp>

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

namespace heed {

// A reduction has an `identity<T>()`, whose type is that of the running total, and a call that folds an element into
// the total, in no particular order. It may have a `finish<T>(total, count)`.

struct Sum {
  template <class T>
  static constexpr auto identity() {
    return std::conditional_t<std::is_floating_point_v<T>, std::common_type_t<T, double>, std::int64_t>{0};
  }
  template <class Total, class T>
  HEED_HOST_DEVICE Total operator()(Total total, T x) const {
    return total + x;
  }
  /// Sums are taken in double or in 64 bits; integers and bool stay in 64 bits.
  template <class T, class Total>
  static auto finish(Total total, Index) {
    return static_cast<std::conditional_t<std::is_floating_point_v<T>, T, Total>>(total);
  }
};

struct Mean : Sum {
  template <class T, class Total>
  static T finish(Total total, Index count) {
    return static_cast<T>(total / static_cast<Total>(count));
  }
};

struct Prod : Sum {
  template <class T>
  static constexpr auto identity() {
    return Sum::identity<T>() + 1;
  }
  template <class Total, class T>
  HEED_HOST_DEVICE Total operator()(Total total, T x) const {
    return total * x;
  }
};

struct Max {
  template <class T>
  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    return Limits::has_infinity ? static_cast<T>(-1 * Limits::infinity()) : Limits::lowest();
  }
  /// A NaN wins.
  template <class T>
  HEED_HOST_DEVICE T operator()(T total, T x) const {
    return x > total || detail::function::is_nan(x) ? x : total;
  }
};

struct Min {
  template <class T>
  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }
  template <class T>
  HEED_HOST_DEVICE T operator()(T total, T x) const {
    return x < total || detail::function::is_nan(x) ? x : total;
  }
};

struct Any {
  template <class T>
  static constexpr bool identity() {
    return false;
  }
  HEED_HOST_DEVICE bool operator()(bool total, bool x) const { return total || x; }
};

struct All {
  template <class T>
  static constexpr bool identity() {
    return true;
  }
  HEED_HOST_DEVICE bool operator()(bool total, bool x) const { return total && x; }
};

namespace detail {
using Reductions = Opcodes<Sum, Mean, Prod, Max, Min, Any, All>;
}

}  // namespace heed

#undef HEED_HOST_DEVICE
