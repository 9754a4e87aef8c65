// Overloads that explain a number in the place of an axis, as PyTorch's habits put it. None can be called.
#pragma once

#include <heed/tensor/tensor.hpp>

namespace heed {

// clang-format off
template <AnyTensor X, std::integral N>
auto sum(const X&, N) { return detail::refuse<X>(sizeof(detail::axis_is_a_number<N>)); }
template <AnyTensor X, std::integral N>
auto mean(const X&, N) { return detail::refuse<X>(sizeof(detail::axis_is_a_number<N>)); }
template <AnyTensor X, std::integral N>
auto softmax(const X&, N) { return detail::refuse<X>(sizeof(detail::axis_is_a_number<N>)); }
template <AnyTensor X, std::integral N>
auto log_softmax(const X&, N) { return detail::refuse<X>(sizeof(detail::axis_is_a_number<N>)); }
template <AnyTensor X, std::integral N>
auto cumsum(const X&, N) { return detail::refuse<X>(sizeof(detail::axis_is_a_number<N>)); }
template <AnyTensor X, std::integral N>
auto argmax(const X&, N) { return detail::refuse<X>(sizeof(detail::axis_is_a_number<N>)); }

template <class T = float, AnyTensor X, std::integral N>
auto one_hot(const X&, N) { return detail::refuse<X>(sizeof(detail::size_is_a_number<N>)); }
template <PlainAxis A, AnyTensor X, std::integral N>
auto sliding_windows(const X&, N, Index = 1, Index = 1) { return detail::refuse<X>(sizeof(detail::size_is_a_number<N>)); }
template <std::integral N, class Keys>
auto causal_mask(N, Keys) { return detail::refuse<Tensor<bool>>(sizeof(detail::size_is_a_number<N>)); }
// clang-format on

}  // namespace heed
