// A program that needs only the tensor headers: one matrix product, checked.
#include <iostream>

#include <heed/tensor.hpp>

int main() {
  using Row = heed::Axis<"row">;
  using Column = heed::Axis<"column">;
  const auto x = heed::Tensor<float, Row, Column>::from(xt::ones<float>({40, 30}));
  const auto gram = heed::einsum<"row column, other=row column -> row other">(x, x);
  const float corner = gram.xt()(39, 0);
  std::cout << "30 ones times 30 ones: " << corner << '\n';
  return corner == 30 ? 0 : 1;
}
