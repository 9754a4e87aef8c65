// Fused chains, against the same operations one by one.
#include <heed/autograd.hpp>
#include <heed/runtime.hpp>

#include "tensor/common.hpp"

namespace heed::test {
namespace {

TEST_CASE("a fused chain gives the values and gradients of its operations") {
  const Index rows = GENERATE(0, 1, 3, 300), columns = GENERATE(1, 16, 531);
  const Runtime runtime({.threads = 2, .device = GENERATE("cpu", "checked")});
  const auto chain = [](auto x, auto y, auto bias, auto same) {
    const auto shared = tanh(x * 2 + y) - bias;
    return where(shared > 0 && !(y < -1), shared * shared, pow(abs(shared) + 1, 0.5)) + (x > y) * same;
  };
  Generator random(1);
  const Var x(random.normal(Batch{rows}, Seq{columns}));
  const Var y(random.normal(Seq{columns + 1}, Batch{rows}));
  const Var bias(random.normal(Seq{columns}));
  const auto dy = random.normal(Batch{rows}, Seq{columns});
  const auto results = [&](const auto& run) {
    x.zero_grad();
    y.zero_grad();
    bias.zero_grad();
    const auto result = run(x, slice<Seq>(y, 1, columns + 1), bias, x);
    result.backward(dy);
    const auto slope = grad(sum(result * dy), x);
    sum(slope * slope).backward();
    return concatenate<Batch>(result.value(), x.grad(), slice<Seq>(y.grad(), 1, columns + 1),
                              repeat<"seq -> batch seq">(bias.grad(), Batch{1}));
  };
  const auto expected = results(chain), got = results([&](const auto&... all) { return fuse(chain, all...); });
  CHECK(all(abs(got - expected) <= 1e-4 * (1 + abs(expected))).item());
}

TEST_CASE("fuse takes tensors of any element type, and notices a write before the backward pass") {
  const auto chain = [](auto x, auto y) { return relu(x * 2 + y); };
  CHECK(fuse(chain, counting(Seq{3}), -counting<int>(Seq{3}) - 1).to_vector() == Floats{0, 0, 1});
  CHECK(fuse(chain, counting<double>(Seq{2}), Tensor<double>::full(-1)).to_vector() == std::vector<double>{0, 1});
  const Var turned(rearrange<"batch seq -> seq batch">(counting(Batch{2}, Seq{300}) - 100));
  const auto slope = grad(sum(fuse(chain, turned, turned) * turned), turned);
  CHECK(all(slope == 6 * relu(turned)).item());
  auto y = counting(Seq{3});
  const auto loss = sum(fuse(chain, Var(counting(Seq{3})), y));
  y.fill(1);
  CHECK_THROWS_WITH(loss.backward(), ContainsSubstring("changed after the forward pass"));
}

}  // namespace
}  // namespace heed::test
