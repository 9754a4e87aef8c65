// Axes: names as types, sizes as values.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include <heed/backend/layout.hpp>

namespace heed {

/// The size of an axis that is known at run time.
inline constexpr Index dynamic = -1;

/// A string as a template argument.
template <std::size_t N>
struct Name {
  char text[N]{};

  constexpr Name(const char (&literal)[N]) : Name(std::string_view(literal, N - 1)) {}
  constexpr explicit Name(std::string_view view) {
    // Unless the final zero is written too, clang shows some names as lists of numbers.
    for (std::size_t i = 0; i < N; ++i) text[i] = i + 1 < N ? view[i] : '\0';
  }
  constexpr std::string_view view() const { return {text, N - 1}; }
};

namespace detail {

template <class...>
inline constexpr bool never = false;

// One of the rules of diagnostics.hpp, which axes need before that.
// clang-format off
template <class... At> struct size_is_a_number { static_assert(never<At...>,
    "heed: a size is a value of its axis, not a bare number; write it as in Heads{2}"); };
// clang-format on

template <class X>
concept Scalar = std::is_arithmetic_v<X>;

[[noreturn, gnu::cold]] inline void throw_sizes_differ(std::string_view operation, std::string_view axis, Index size,
                                                       Index other) {
  throw_shape_error(operation, axis,
                    "has size " + std::to_string(size) + " in one place and " + std::to_string(other) + " in another");
}

constexpr void expect_size(std::string_view operation, std::string_view axis, Index size, Index other) {
  if (size != other) throw_sizes_differ(operation, axis, size, other);
}

}  // namespace detail

/// An axis is its name. A value of it is a size, never a position.
template <Name N, Index Size = dynamic>
class Axis {
  static_assert(Size >= dynamic, "heed: an axis cannot have a negative size");

 public:
  static constexpr std::string_view name = N.view();
  static constexpr Index static_size = Size;

  constexpr Axis()
    requires(Size != dynamic)
      : size_(Size) {}

  /// Explains a bare number where an axis is wanted.
  template <detail::Scalar Number>
  constexpr Axis(Number) : size_(sizeof(detail::size_is_a_number<Number>)) {}

  template <detail::Scalar Integer>
    requires std::integral<Integer>
  constexpr explicit Axis(Integer size) : size_(static_cast<Index>(size)) {
    if (size_ < 0) detail::throw_shape_error("Axis", name, "cannot have size " + std::to_string(size));
    if (Size != dynamic) detail::expect_size("Axis", name, Size, size_);
  }

  /// A static size becomes dynamic implicitly; the way back is explicit, and checked.
  template <Index Other>
    requires(Size == dynamic || Other == dynamic)
  constexpr explicit(Size != dynamic) Axis(Axis<N, Other> other) : Axis(other.size()) {}

  constexpr Index size() const { return size_; }
  bool operator==(const Axis&) const = default;

 private:
  Index size_;
};

/// What a number in a pattern makes: an axis with a size and no name.
template <Index Size>
using Anonymous = Axis<"", Size>;
using Unit = Anonymous<1>;

namespace detail {

template <class>
inline constexpr bool is_plain_axis = false;
template <Name N, Index Size>
inline constexpr bool is_plain_axis<Axis<N, Size>> = true;

}  // namespace detail

template <class A>
concept PlainAxis = detail::is_plain_axis<A>;

/// Several axes laid out as one, the last varying fastest. It keeps each factor's size.
template <class... Factors>
class Merged {
  static_assert(sizeof...(Factors) >= 2 && (PlainAxis<Factors> && ...),
                "heed: Merged takes two or more plain axes; list the factors of a nested one in its place");

 public:
  constexpr Merged()
    requires((Factors::static_size != dynamic) && ...)
      : sizes_{Factors::static_size...} {}
  constexpr Merged(Factors... factors) : sizes_{factors.size()...} {}
  /// Explains a bare number where an axis is wanted.
  template <detail::Scalar Number>
  constexpr Merged(Number) : sizes_{sizeof(detail::size_is_a_number<Number>)} {}

  constexpr Index size() const {
    Index product = 1;
    for (const Index size : sizes_) product *= size;
    return product;
  }
  constexpr const std::array<Index, sizeof...(Factors)>& factor_sizes() const { return sizes_; }
  bool operator==(const Merged&) const = default;

 private:
  std::array<Index, sizeof...(Factors)> sizes_;
};

namespace detail {

template <class>
inline constexpr bool is_merged_axis = false;
template <class... Factors>
inline constexpr bool is_merged_axis<Merged<Factors...>> = true;

}  // namespace detail

template <class A>
concept AnyAxis = PlainAxis<A> || detail::is_merged_axis<A>;

namespace detail {
/// An axis, or a bare number, which gets as far as the check that explains it.
template <class A>
concept SizeArgument = AnyAxis<A> || Scalar<A>;
}  // namespace detail

/// The Transformer's axes, all dynamic. They stay out of `heed` so that users can define their own.
namespace axes {
using Batch = Axis<"batch">;
using Seq = Axis<"seq">;
using Source = Axis<"source">;
using Target = Axis<"target">;
using Query = Axis<"query">;
using Key = Axis<"key">;
using Model = Axis<"model">;
using Heads = Axis<"heads">;
using HeadDim = Axis<"head_dim">;
using Split = Axis<"split">;
using Hidden = Axis<"hidden">;
using Vocab = Axis<"vocab">;
}  // namespace axes

}  // namespace heed
