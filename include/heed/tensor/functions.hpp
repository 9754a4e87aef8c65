// Applying a function to the elements of arrays.
#pragma once

#include <heed/backend/portable/map.hpp>
#include <heed/tensor/copy.hpp>

namespace heed::detail {

/// y = function(x...), where `y` does not repeat and may be one of the inputs.
template <class Function, class Result, class... T>
[[gnu::noinline]] void map_into(const Function& function, const Array<Result>& y, const Array<T>&... x) {
  constexpr int opcode = function::opcode<Function>;
  launch(Map{opcode,
             y.ref(),
             sizeof...(T),
             {x.ref()...},
             map_on_host<Function, Result, T...>,
             opcode == no_opcode ? &function : nullptr});
}

/// A dense layout in the memory order of an input that does not repeat: row-major if any is, and else the first's.
inline Layout result_layout(std::initializer_list<const Layout*> inputs) {
  const Layout* leader = nullptr;
  for (const Layout* input : inputs) {
    if (input->row_major()) return row_major(input->sizes());
    if (leader == nullptr && !input->repeats()) leader = input;
  }
  return leader != nullptr ? dense_like(*leader) : row_major((*inputs.begin())->sizes());
}

/// A new dense array of `function` applied to corresponding elements.
template <class Function, class... T>
auto mapped(const Function& function, const Array<T>&... x) {
  constexpr bool in_strips = (has_strip(function::opcode<Function>, element_type<T>) || ...);
  auto y = Array<decltype(function(T()...))>::laid_out_as(in_strips ? result_layout({&x.layout...})
                                                                    : row_major(std::array{&x.layout...}[0]->sizes()));
  map_into(function, y, x...);
  return y;
}

/// y = function(y, x), where `y` does not repeat.
template <class Function, class T>
void update(const Function& function, const Array<T>& y, const Array<T>& x) {
  map_into(function, y, y, x);
}

/// One number, seen with these sizes.
template <class T>
Array<T> everywhere(T value, const Sizes& sizes) {
  return spread(Array<T>::full({}, value), sizes);
}

/// `x` itself if it has that element type, or else a row-major copy.
template <class To, class From>
Array<To> converted(const Array<From>& x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else {
    return mapped(function::Cast<To>(), x);
  }
}

/// `x` in the type that it is computed with, which for 16-bit floats is float.
template <class Raw>
decltype(auto) computed(const Raw& x) {
  if constexpr (NarrowFloat<typename Raw::Element>) {
    return converted<float>(x);
  } else {
    return x;
  }
}

/// A row-major copy that shares nothing, whatever the two types.
template <class To, class From>
Array<To> converted_copy(const Array<From>& x) {
  return converted<To>(std::is_same_v<To, From> ? copied(x) : x);
}

}  // namespace heed::detail
