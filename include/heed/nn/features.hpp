// The check that layers make of their input: its last axis holds their features.
#pragma once

#include <heed/autograd.hpp>

namespace heed::detail {

/// `X` with its last axis, which must be `In`, replaced by `Out...`.
template <class X, class In, class... Out>
struct Features {
  static constexpr Plan plan = []() -> Plan {
    const Shape& in = X::shape_constant;
    if (in.refused()) return {reported_already};
    Shape last;
    if (in.rank() > 0) last.add_axes(in, in.rank() - 1, in.rank());
    if (const Fault fault = compare(shape_of<In>, last)) {
      const bool same_name = fault.first.name == fault.second.name;
      return {same_name ? fault : broke<layer_got_another_feature_axis>(fault.first, fault.second)};
    }
    Shape out;
    out.add_axes(in, 0, in.rank() - 1);
    out.add_axes(shape_of<Out...>, 0, sizeof...(Out));
    return {out.fault(), out};
  }();
};

/// `x` as dense rows of features, once the sizes of its last axis are seen to be those of `features`.
template <class T, class X, class In>
Traced<T> feature_rows(std::string_view layer, const X& x, In features) {
  Traced<T> rows = dense(operand<Traced<T>>(x));
  const Sizes expected = sizes_of(features);
  const int first = rows.value.layout.rank() - expected.count;
  for (int i = 0; i < expected.count; ++i) {
    expect_size(layer, shape_of<In>.leaves[i].name, expected[i], rows.value.layout[first + i].size);
  }
  return rows;
}

/// The sizes of what `Features` describes.
template <class In, class... Out>
Sizes with_features(const Layout& layout, Out... out) {
  Sizes sizes = layout.sizes();
  sizes.count -= shape_of<In>.leaves.count;
  for (const Index size : sizes_of(out...)) sizes.push(size);
  return sizes;
}

/// The gradient so far, for a kernel that adds to it. That of a constant is thrown away.
template <class T>
Array<T> gradient_or_spare(const Sink<T>& sink, const Sizes& sizes) {
  return sink ? sink.zeroed() : Array<T>::full(sizes, 0);
}

}  // namespace heed::detail
