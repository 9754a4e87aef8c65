// Tensors to and from std::mdspan, which needs C++23 and a recent standard library.
#include <cassert>
#include <mdspan>

#include <heed/mdspan.hpp>
#include <heed/tensor.hpp>

template <class Span>
bool refused(const auto& x) try {
  heed::to_mdspan<Span>(x);
  return false;
} catch (const heed::ShapeError&) {
  return true;
}

int main() {
  using Row = heed::Axis<"row">;
  using Column = heed::Axis<"column">;
  using Extents = std::dextents<int, 2>;
  float buffer[]{0, 1, 2, 3, 4, 5};
  const auto x = heed::from_mdspan<Row, Column>(std::mdspan<float, Extents, std::layout_left>(buffer, 2, 3));
  assert((x.to_vector() == std::vector<float>{0, 2, 4, 1, 3, 5}));

  heed::to_mdspan<std::mdspan<float, Extents, std::layout_stride>>(heed::slice<Column>(x, 0, 3, 2))[1, 1] = 9;
  assert(buffer[5] == 9);
  assert((refused<std::mdspan<float, Extents>>(x) && !refused<std::mdspan<const float, Extents>>(x.clone())));
  assert((refused<std::mdspan<float, std::extents<int, 3, 2>>>(x.clone())));
}
