#include "inference/calibration.hpp"

#include <heed/pretrained.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "store/fixtures.hpp"
#include "store/formats/gguf_blocks.hpp"
#include "store/gguf/gguf_model.hpp"
#include "store/model_folder.hpp"

namespace heed::test {
namespace {

TEST_CASE("calibration sees the inputs of each matrix in the blocks, alike with any threads") {
  const StoredModel model = open_model(fixture(GENERATE("architectures/phi3", "architectures/bert-bare", "t5")));
  const InputSquares squares = calibrate(model, 1);
  CHECK((squares == calibrate(model, 3)));
  for (const auto& [name, tensor] : model.weights) {
    if (tensor.shape.size() != 2 || (name.find("attention.") == name.npos && name.find("feed_forward.") == name.npos))
      continue;
    CAPTURE(name);
    REQUIRE(std::ssize(squares.at(name)) == tensor.shape[1]);
    CHECK(std::ranges::max(squares.at(name)) > 0);
  }
}

TEST_CASE("rounding to few bits spares the weights of large inputs") {
  constexpr int count = 200, length = 64;
  const int bits = GENERATE(4, 6);
  const auto weight = Generator(1).normal<float>(axes::Seq(count * length)).to_vector();
  std::vector<float> squares(length, 1);
  squares[5] = squares[40] = 1000;
  const auto error_with = [&](std::span<const float> known) {
    const QuantizedRows rows = rounded_rows(weight.data(), length, bits, known);
    QuantizedRow row(length);
    std::vector<float> rounded(length);
    double sum = 0;
    for (int i = 0; i < count; ++i) {
      rows.read(i, row);
      widen_row(row, rounded.data());
      for (int j = 0; j < length; ++j) sum += squares[j] * std::pow(rounded[j] - weight[i * length + j], 2);
    }
    return sum / count / 2062;
  };
  // Steps of a sixteenth of ±2.5 leave a squared error of 0.008.
  CHECK(error_with({}) < 0.009 / std::pow(4, bits - 4));
  CHECK(error_with(squares) < error_with({}) / 2);
}

TEST_CASE("an int4 file has the codes that int4 computes with") {
  const Scratch scratch;
  const StoredModel model = open_model(fixture("gguf/mixed.gguf"));
  const InputSquares squares = calibrate(model, 1);
  export_gguf(model, scratch / "out.gguf", Precision::int4, squares);
  int compared = 0;
  const StoredModel exported = open_model(scratch / "out.gguf");
  for (const auto& [name, tensor] : exported.weights) {
    if (!tensor.quantized || !squares.contains(name)) continue;
    const auto values = model.weights.at(name).read();
    const QuantizedRows filed = tensor.quantized(),
                        direct = rounded_rows(values.get(), tensor.shape[1], 4, squares.at(name));
    CHECK(filed.is_symmetric);
    QuantizedRow one(tensor.shape[1]), other(tensor.shape[1]);
    for (std::int64_t row = 0; row < tensor.shape[0]; ++row, ++compared) {
      filed.read(row, one);
      direct.read(row, other);
      REQUIRE(one.codes == other.codes);
    }
  }
  CHECK(compared > 0);
}

}  // namespace
}  // namespace heed::test
