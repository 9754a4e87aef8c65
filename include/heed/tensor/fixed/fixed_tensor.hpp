// Small tensors that hold their elements by value, and allocate nothing.
#pragma once

#include <heed/tensor/elementwise.hpp>
#include <heed/tensor/fixed/loops.hpp>
#include <heed/tensor/print.hpp>

namespace heed {

template <class T, class... Axes>
class FixedTensor;

namespace detail {

template <class T>
struct FixedWrapper {
  template <class... Axes>
  using type = FixedTensor<T, Axes...>;
};

/// What the checks of patterns ask of a tensor.
template <class... Axes>
struct AxesOnly {
  static constexpr const Shape& shape_constant = shape_of<Axes...>;
};

template <class X>
concept Fixed = requires { typename X::Shaped; };

/// A number as a tensor without axes.
template <class X>
decltype(auto) as_fixed(const X& x) {
  if constexpr (Scalar<X>) {
    return FixedTensor<X>{x};
  } else {
    return x;
  }
}

template <class Check, class Result, class... X>
[[gnu::always_inline]] inline auto run_fixed(const auto& fold, const auto& combine, const X&... x) {
  if constexpr (fails<Check>) {
    return refuse<Tensor<float>>(sizeof(Diagnostic<Check>));
  } else {
    typename WithAxesOf<Check, FixedWrapper<Result>>::type y;
    FixedLoops<Check, typename X::Shaped...>::run(std::index_sequence_for<X...>(), y.data(), fold, combine,
                                                  x.data()...);
    return y;
  }
}

/// As for a Tensor, integers and bool are summed in 64 bits. Floats keep their type.
template <class Reduction, class... Axes, class X>
auto reduce_fixed(const X& x) {
  using Result = decltype(finished<Reduction, typename X::value_type>());
  return run_fixed<AxisReduction<typename X::Shaped, Axes...>, Result>(Reduction(), std::identity(), x);
}

}  // namespace detail

/// A tensor whose sizes are all static. It is a value, as `std::array` is: a copy shares nothing. Its operations
/// compile to straight code on the CPU, and record no gradient.
template <class T, class... Axes>
class FixedTensor {
  static constexpr const detail::Shape& axes = detail::shape_of<Axes...>;
  static constexpr Index count = [] {
    Index product = 1;
    for (const detail::Leaf& leaf : axes.leaves) product *= std::max<Index>(leaf.size, 0);
    return product > 1024 ? 0 : product;
  }();
  static_assert(sizeof(detail::Require<count != 0, detail::fixed_tensor_needs_static_sizes, Axes...>) != 0);
  static_assert(sizeof(detail::Diagnostic<detail::ShapeCheck<Axes...>>) != 0);

 public:
  using value_type = T;
  using Shaped = detail::AxesOnly<Axes...>;
  static constexpr bool maps_elements = true;

  /// Zeros.
  FixedTensor() = default;
  /// All the elements, in row-major order.
  template <detail::Scalar... Numbers>
    requires(sizeof...(Numbers) == count)
  constexpr explicit(count == 1) FixedTensor(Numbers... numbers) : elements_{static_cast<T>(numbers)...} {}
  /// A copy of a tensor with the same axes. Throws ShapeError if a size differs.
  template <class U, class... Others>
  explicit FixedTensor(const Tensor<U, Others...>& other) {
    std::copy_n(detail::on_host(detail::raw(Tensor<const T, Axes...>(other))).data(), count, data());
  }

  /// A copy, on the device in use.
  Tensor<T, Axes...> tensor() const { return Tensor<T, Axes...>::from(elements_, Axes()...); }

  T* data() { return elements_.data(); }
  const T* data() const { return elements_.data(); }
  static constexpr Index size() { return count; }

  T item() const {
    static_assert(sizeof(detail::Require<sizeof...(Axes) == 0, detail::item_needs_no_axes, Axes...>) != 0);
    return elements_[0];
  }

  /// A copy of one position on each of the given axes.
  template <PlainAxis... Chosen>
  auto at(detail::Position<Chosen>... positions) const {
    using Found = detail::Without<Shaped, detail::Factors::refused, Chosen...>;
    if constexpr (detail::fails<Found>) {
      return detail::refuse<Tensor<float>>(sizeof(detail::Diagnostic<Found>));
    } else {
      Index first = 0;
      for (int i = 0; const Index position : {positions.value...}) {
        const int leaf = Found::plan.chosen[i++];
        detail::expect_position("at", axes.leaves[leaf].name, axes.leaves[leaf].size, position);
        first += position * detail::static_stride(axes, leaf);
      }
      typename detail::WithAxesOf<Found, detail::FixedWrapper<T>>::type y;
      for (Index i = 0; i < y.size(); ++i)
        y.data()[i] = elements_[first + detail::FixedLoops<Found, Shaped>::template outer<0>[i]];
      return y;
    }
  }

  template <class Function, class... X>
  static auto map_elements(const Function& function, const X&... x) {
    constexpr bool alone = ((detail::Scalar<X> || detail::Fixed<X>)&&...);
    if constexpr (!alone) {
      return detail::refuse<Tensor<float>>(sizeof(detail::fixed_tensor_meets_a_tensor<X...>));
    } else {
      using Element = detail::CommonElement<X...>;
      using Check = detail::Broadcast<typename std::remove_cvref_t<decltype(detail::as_fixed(x))>::Shaped...>;
      const auto apply = [&](auto... each) { return function(static_cast<Element>(each)...); };
      using Result = std::invoke_result_t<decltype(apply), std::conditional_t<true, Element, X>...>;
      return detail::run_fixed<Check, Result>(Sum(), apply, detail::as_fixed(x)...);
    }
  }

 private:
  std::array<T, count> elements_{};
};

template <Name Pattern, detail::Fixed... X>
  requires(sizeof...(X) > 0)
auto einsum(const X&... x) {
  using Check = detail::FixedEinsumCheck<Pattern, typename X::Shaped...>;
  using Result = std::common_type_t<detail::CommonElement<X...>, int>;
  return detail::run_fixed<Check, Result>(
      Sum(), [](auto... factors) { return (... * static_cast<Result>(factors)); }, x...);
}

/// A copy. The sizes that a split needs must be static too.
template <Name Pattern, detail::Fixed X, AnyAxis... Sizes>
auto rearrange(const X& x, Sizes...) {
  using Check = detail::PatternCheck<detail::Verb::rearrange, Pattern, typename X::Shaped, Sizes...>;
  return detail::run_fixed<Check, typename X::value_type>(Sum(), std::identity(), x);
}

template <PlainAxis... Chosen, detail::Fixed X>
auto at(const X& x, detail::Position<Chosen>... positions) {
  return x.template at<Chosen...>(positions...);
}

// clang-format off
template <AnyAxis... Axes, detail::Fixed X> auto sum(const X& x) { return detail::reduce_fixed<Sum, Axes...>(x); }
template <AnyAxis... Axes, detail::Fixed X> auto prod(const X& x) { return detail::reduce_fixed<Prod, Axes...>(x); }
template <AnyAxis... Axes, detail::Fixed X> auto max(const X& x) { return detail::reduce_fixed<Max, Axes...>(x); }
template <AnyAxis... Axes, detail::Fixed X> auto min(const X& x) { return detail::reduce_fixed<Min, Axes...>(x); }
template <AnyAxis... Axes, detail::Fixed X> auto any(const X& x) { return detail::reduce_fixed<Any, Axes...>(x); }
template <AnyAxis... Axes, detail::Fixed X> auto all(const X& x) { return detail::reduce_fixed<All, Axes...>(x); }
// clang-format on

template <AnyAxis... Axes, detail::Fixed X>
auto mean(const X& x) {
  using T = typename X::value_type;
  static_assert(sizeof(detail::Require<detail::is_real<T>, detail::elements_are_not_floating_point, T>) != 0);
  const auto total = sum<Axes...>(x);
  const Index terms = x.size() / total.size();
  return total / terms;
}

template <class T, class... Axes>
std::ostream& operator<<(std::ostream& stream, const FixedTensor<T, Axes...>& x) {
  return stream << "Fixed" << x.tensor();
}

}  // namespace heed
