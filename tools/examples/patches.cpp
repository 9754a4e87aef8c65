// Cuts an image into patches and puts a class token before them, as a vision Transformer does; then goes back.
#include <iostream>

#include <heed/tensor.hpp>

using namespace heed;

using Height = Axis<"height">;
using Width = Axis<"width">;
using Dy = Axis<"dy", 2>;
using Dx = Axis<"dx", 2>;

int main() {
  const Tensor<Index, Height, Width> image =
      rearrange<"pixel=(height width) -> height width">(arange(Axis<"pixel">{16}), Height{4});

  constexpr Name to_patches("height=(row dy) width=(column dx) -> row column (dy dx)");
  const auto patches = rename<"(dy dx) -> pixel">(rearrange<to_patches>(image, Dy{}, Dx{}));
  const Tensor<Index, Axis<"pixel", 4>> class_token;
  const auto [tokens, shapes] = pack<"* pixel", Axis<"token">>(class_token, patches);
  std::cout << tokens << '\n';

  const auto [token, grid] = unpack<"* pixel">(tokens, shapes);
  std::cout << inverse_rearrange<to_patches>(grid, Dy{}) << '\n';
}
