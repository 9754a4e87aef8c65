// Moving elements along an axis: padding, flipping, rolling and sliding windows.
#pragma once

#include <heed/tensor/join.hpp>

namespace heed {
namespace detail {

/// How windows lie along a dimension.
struct Windows {
  int dim = 0;
  Index size = 1, step = 1, dilation = 1;

  /// The dimension counts the windows, and a new one after it runs through each.
  Layout operator()(const Layout& layout) const {
    Layout result = layout.narrow(dim, 0, layout[dim].size - (size - 1) * dilation).every(dim, step);
    result.push({size, size > 1 ? layout[dim].stride * dilation : 1});
    std::rotate(result.begin() + dim + 1, result.end() - 1, result.end());
    return result;
  }
};

template <class T>
Array<T> windowed(const Array<T>& x, const Windows& windows) {
  return relaid(x, windows);
}

}  // namespace detail

/// A copy with `before` and `after` more positions along `A`, which hold `value`.
template <PlainAxis A, AnyTensor X>
auto pad(const X& x, detail::Position<A> before, detail::Position<A> after, typename X::value_type value = {}) {
  using Check = detail::Replaced<X, A, detail::Dynamic<A>>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    using Raw = typename X::Raw;
    const int dim = Check::plan.chosen[0];
    const auto margin = [&](Index length) {
      detail::expect_at_least("pad", A::name, "a padding", 0, length);
      detail::Sizes sizes = value_of(detail::raw(x)).sizes();
      sizes[dim] = length;
      detail::row_major(sizes);  // refuses too many elements
      return Raw{detail::everywhere(value, sizes)};
    };
    const std::vector<Raw> parts{margin(before.value), detail::raw(x), margin(after.value)};
    return detail::wrap<Check>(detail::end_to_end(parts, Check::plan.out, dim, "pad"));
  }
}

/// A copy with the order along each of the axes reversed.
template <PlainAxis First, PlainAxis... Rest, AnyTensor X>
auto flip(const X& x) {
  using Check = detail::Without<X, detail::Factors::allowed, First, Rest...>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap_like<X>(copied(relaid(detail::raw(x), [](detail::Layout layout) {
      for (const int dim : Check::plan.chosen) layout = layout.reversed(dim);
      return layout;
    })));
  }
}

/// A copy with each element `shift` places further along `A`; those that leave at one end come in at the other.
template <PlainAxis A, AnyTensor X>
auto roll(const X& x, detail::Position<A> shift) {
  using Check = detail::Without<X, detail::Factors::allowed, A>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    const int dim = Check::plan.chosen[0];
    const Index size = x.template size<A>();
    const Index cut = size == 0 ? 0 : (size - shift.value % size) % size;
    const auto part = [&](Index first, Index last) {
      return relaid(detail::raw(x), [&](const detail::Layout& all) { return all.narrow(dim, first, last - first); });
    };
    return detail::wrap_like<X>(
        detail::end_to_end(std::vector{part(cut, size), part(0, cut)}, X::shape_constant, dim, "roll"));
  }
}

/// A read-only view of the windows that fit along `A`, which then counts them. They start `step` apart. The new axis
/// `window` follows `A`, and runs through a window, whose elements are `dilation` apart.
template <PlainAxis A, AnyTensor X, PlainAxis Window>
auto sliding_windows(const X& x, Window window, detail::Position<A> step = 1, detail::Position<A> dilation = 1) {
  using Check = detail::Replaced<X, A, detail::Dynamic<A>, Window>;
  if constexpr (detail::fails<Check>) {
    return detail::refuse<X>(sizeof(detail::Diagnostic<Check>));
  } else {
    detail::expect_at_least("sliding_windows", Window::name, "a size", 1, window.size());
    detail::expect_at_least("sliding_windows", A::name, "a step", 1, step.value);
    detail::expect_at_least("sliding_windows", A::name, "a dilation", 1, dilation.value);
    const Index size = x.template size<A>();
    if (size == 0 || (size - 1) / dilation.value < window.size() - 1) {
      detail::throw_shape_error("sliding_windows", A::name,
                                "has size " + std::to_string(size) + ", in which no window fits");
    }
    const detail::Windows windows{Check::plan.chosen[0], window.size(), step.value, dilation.value};
    return detail::wrap<Check, true>(windowed(detail::raw(x), windows));
  }
}

}  // namespace heed
