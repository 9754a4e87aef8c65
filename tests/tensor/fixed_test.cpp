// Tensors of static sizes, against the ordinary ones; and elements of 16 bits.
#include <bit>

#include "tensor/common.hpp"

namespace heed::test {
namespace {

using I = Axis<"i", 4>;
using J = Axis<"j", 6>;
using K = Axis<"k", 3>;

TEST_CASE("a fixed tensor gives what an ordinary one gives") {
  const FixedTensor<float, I, J> a(counting(I{}, J{}) - 7);
  const FixedTensor<float, K, J> b(counting(K{}, J{}) + 1);
  const auto same = [&](const auto& function) {
    const auto fixed = function(a, b).tensor();
    const auto ordinary = function(a.tensor(), b.tensor());
    STATIC_REQUIRE(std::is_same_v<decltype(fixed), decltype(ordinary)>);
    CHECK(max(abs(cast<double>(fixed) - ordinary)).item() < 1e-6);
  };
  same([](auto x, auto y) { return einsum<"i j, k j -> k i">(x, y); });
  same([](auto x, auto y) { return einsum<"i j, k j, other=k j -> (other i)">(x, y, y); });
  same([](auto x, auto) { return rearrange<"i j=(k half) -> half (i k)">(x, K{}); });
  same([](auto x, auto y) { return relu(2 * x - at<K>(y, 1)) / 4; });
  same([](auto x, auto) { return where(x > 0 && !(x > 9), sqrt(abs(x)), clamp(x, -2, 11)); });
  same([](auto x, auto) { return rearrange<"i j -> j i">(x) + x; });
  same([](auto x, auto y) { return sum<I>(x) + max<K>(y) - mean(x) + min(y); });
  same([](auto x, auto) { return normalize<J>(x); });
  same([](auto x, auto) { return sum<J>(x > 0); });
}

TEST_CASE("a fixed tensor is its elements and nothing more") {
  STATIC_REQUIRE(sizeof(FixedTensor<float, K>) == 3 * sizeof(float));
  STATIC_REQUIRE(std::is_trivially_copyable_v<FixedTensor<float, I, J>>);
  const FixedTensor<float, K> v{2, 3, 6};
  CHECK(sqrt(sum(v * v)).item() == 7);
  CHECK(v.at<K>(2).item() == 6);
  CHECK(fault([&] { v.at<K>(3); }) == "at: axis 'k' has size 3, and so no position 3");
  CHECK_THROWS_AS((FixedTensor<float, K>(counting(Axis<"k">{4}))), ShapeError);
}

template <class Narrow>
void check_rounding() {
  for (std::uint16_t bits = 0; std::isfinite(std::bit_cast<Narrow>(std::uint16_t(bits + 1))); ++bits) {
    const float low = std::bit_cast<Narrow>(bits), high = std::bit_cast<Narrow>(std::uint16_t(bits + 1));
    const float middle = low + (high - low) / 2;
    if (Narrow(low).bits != bits || Narrow(-low).bits != (bits | 0x8000) || Narrow(middle).bits != bits + bits % 2 ||
        Narrow(std::nextafter(middle, low)).bits != bits || Narrow(std::nextafter(middle, high)).bits != bits + 1)
      FAIL("at " << bits);
  }
  CHECK(std::isnan(Narrow(NAN)));
  CHECK(Narrow(-INFINITY) == -INFINITY);
}

TEST_CASE("16-bit floats round to nearest, and ties to even") {
  check_rounding<Float16>();
  check_rounding<BFloat16>();
  CHECK(Float16(65519) == 65504);
  CHECK(std::isinf(Float16(65520)));
  CHECK(Float16(1).bits == 0x3C00);
  CHECK(BFloat16(1).bits == 0x3F80);
}

TEST_CASE("16-bit floats are moved as they are, and computed with as floats") {
  const auto wide = counting(Batch{2}, Seq{3}) - 2;
  const auto x = cast<BFloat16>(wide);
  const auto y = Tensor<Float16, Seq>::from({0.5F, 1, 2}, Seq{3});
  const auto moved = concatenate<Seq>(rearrange<"batch seq -> seq batch">(x), flip<Seq>(x));
  CHECK(is<Tensor<BFloat16, Seq, Batch>>(moved));
  CHECK(cast<int>(select<Seq>(moved, argsort<Seq>(-y))).to_vector() == std::vector{0, 3, -1, 2, -2, 1});
  CHECK(is<Tensor<float, Batch, Seq>>(x + x));
  CHECK((x * y + 1).to_vector() == Floats{0, 0, 1, 1.5, 3, 7});
  CHECK(einsum<"batch seq, seq -> batch">(x, y).to_vector() == Floats{-2, 8.5});
  CHECK(softmax<Seq>(x).to_vector() == softmax<Seq>(wide).to_vector());
  CHECK((variance(x) + mean(x) + max(exp(x)) + max(x)).item() ==
        (variance(wide) + mean(wide) + max(exp(wide)) + 3).item());
  CHECK(cumsum<Seq>(y).to_vector() == Floats{0.5, 1.5, 3.5});
  CHECK(argmax<Seq>(y).item() == 2);
  CHECK(sort<Seq>(pad<Seq>(y, 0, 1, 0.75)).at<Seq>(1).item() == 0.75);
  CHECK_THROWS_AS(cast<int>(Tensor<Float16>::full(NAN)), Error);
  std::ostringstream text;
  text << y;
  CHECK(text.str() == "Tensor<float16, seq=3>\n[0.5,   1,   2]");
}

}  // namespace
}  // namespace heed::test
