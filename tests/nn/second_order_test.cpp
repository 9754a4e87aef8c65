// Gradients of gradients through the fused steps.
#include <heed/models.hpp>

#include "gradient_check.hpp"

namespace heed::test {
namespace {

using namespace axes;

TEST_CASE("a gradient penalty trains every parameter of a Transformer") {
  using enum nn::Activation;
  const int variant = GENERATE(0, 1, 2, 3);
  CAPTURE(variant);
  nn::Parameters<double> parameters;
  const models::Stack<Seq, void, double> stack(
      parameters,
      {.layers = 1,
       .width = 4,
       .feed_forward = 5,
       .heads = 2,
       .kv_heads = 1 + variant % 2,
       .positions = variant < 2 ? models::Positions::rotary : models::Positions::relative,
       .norm_kind = variant % 2 == 0 ? nn::NormKind::layer : nn::NormKind::rms,
       .activation = std::array{relu, swish, gelu, gelu_tanh}[variant],
       .gated = variant % 2 == 1},
      models::Direction::causal);
  const Var x(Generator(1).normal<double>(Batch{2}, Seq{3}, Model{4}));
  const auto mask = Tensor<bool, Batch, Seq>::from({true, true, false, true, true, true}, Batch{2}, Seq{3});
  const auto run = [&](const models::States<Seq, double>& input) {
    nn::Dropout dropout(0.2F, 1);
    return stack(input, {.mask = mask, .dropout = &dropout, .attention_dropout = &dropout});
  };
  check_second_order(run, x);
  for (const auto& [name, parameter] : parameters) {
    CAPTURE(name);
    const auto loss = sum(sin(run(x)));
    parameters.zero_grad();
    loss.backward();
    CHECK(max(abs(grad(loss, parameter) - parameter.grad())).item() < 1e-10);
    check_gradients([&](const auto&) { return grad(sum(sin(run(x))), x); }, parameter);
  }
}

}  // namespace
}  // namespace heed::test
