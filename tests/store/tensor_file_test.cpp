// <heed/safetensors.hpp>
#include <heed/safetensors.hpp>
#include <heed/tensor.hpp>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;
using Row = Axis<"row">;
using Column = Axis<"column">;

TEST_CASE("typed tensors are saved and loaded") {
  const test::Scratch scratch;
  auto grid = Tensor<float, Row, Column>::from({1, 2, 3, 4, 5, 6}, Row{2}, Column{3});
  TensorFile out;
  out.add("grid", grid)
      .add("transposed", rearrange<"row column -> column row">(grid))
      .add("merged", rearrange<"row column -> (row column)">(grid))
      .add("mask", Tensor<bool, Row>::from({true, false}, Row{2}))
      .add("none", Tensor<std::int64_t, Row>(Row{0}));
  grid.fill(0);
  out.save(scratch / "file");

  const TensorFile file(scratch / "file");
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  CHECK(file.names() == std::vector<std::string>{"grid", "mask", "merged", "none", "transposed"});
  CHECK(file.get<float, Row, Column>("grid").shape() == std::array<Index, 2>{2, 3});
  CHECK(file.get<float, Row, Axis<"column", 3>>("grid").to_vector() == values);
  CHECK(file.get<float, Column, Row>("transposed").to_vector() == std::vector<float>{1, 4, 2, 5, 3, 6});
  CHECK(file.get<float, Merged<Axis<"row", 2>, Column>>("merged").to_vector() == values);
  CHECK(file.get<bool>("mask", Row{2}).to_vector() == std::vector<bool>{true, false});
  CHECK(file.get<std::int64_t, Row>("none").size() == 0);

  SECTION("and other axes, sizes or types are refused") {
    CHECK_THROWS_AS((file.get<float, Row>("grid")), ShapeError);
    CHECK_THROWS_AS((file.get<float, Row, Axis<"column", 4>>("grid")), ShapeError);
    CHECK_THROWS_AS((file.get<float, Merged<Axis<"row", 3>, Column>>("merged")), ShapeError);
    CHECK_THROWS_WITH((file.get<float, Column, Row>("grid")),
                      ContainsSubstring("file: tensor 'grid' is [row=2 column=3], but [column=2 row=3] was asked for"));
    CHECK_THROWS_WITH(file.get<float>("grid", Row{2}, Column{4}), ContainsSubstring("[row=2 column=4] was asked for"));
    CHECK_THROWS_WITH((file.get<float, Row>("mask")), ContainsSubstring("holds BOOL, but F32 was asked for"));
    CHECK_THROWS_WITH((file.get<float, Row>("other")), ContainsSubstring("there is no tensor 'other'"));
  }
  SECTION("and a file can be extended in place") {
    TensorFile(scratch / "file").add("zeros", grid).save(scratch / "file");
    const TensorFile longer(scratch / "file");
    CHECK(longer.get<float, Row, Column>("grid").to_vector() == values);
    CHECK(longer.get<float, Row, Column>("zeros").to_vector() == std::vector<float>(6));
  }
}

TEST_CASE("tensors from Python take the axes that are asked for, and narrow floats widen") {
  const TensorFile file("store/data/types.safetensors");
  for (const char* name : {"F64", "F32", "F16", "BF16"}) {
    CHECK(file.get<double, Row, Column>(name).at<Row, Column>(2, 1).item() == 7);
  }
  CHECK(file.get<std::int8_t, Row, Column>("I8").at<Row, Column>(0, 0).item() == -2);
  CHECK_THROWS_AS(file.get<float>("F32", Row{4}, Column{3}), ShapeError);
  CHECK_THROWS_WITH((file.get<float, Row, Column>("F64")), ContainsSubstring("holds F64"));
}
