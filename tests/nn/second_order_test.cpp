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

TEST_CASE("a stack that recomputes its blocks has the same gradients, under dropout and through its memory") {
  const auto gradients = [](bool recomputes) {
    nn::Parameters<double> parameters;
    const models::Stack<Target, Source, double> stack(
        nn::Scope<double>(parameters).with_recomputation(recomputes),
        {.layers = 3, .width = 4, .feed_forward = 5, .heads = 2, .positions = models::Positions::rotary},
        models::Direction::causal);
    const Var memory(Generator(2).normal<double>(Batch{2}, Source{4}, Model{4}));
    const auto loss = [&] {
      nn::Dropout dropout(0.2F, 1);
      return sum(sin(stack(Generator(1).normal<double>(Batch{2}, Target{3}, Model{4}), {memory * 2},
                           {.dropout = &dropout, .attention_dropout = &dropout})));
    }();
    loss.backward();
    std::vector<double> all = memory.grad().to_vector();
    for (const auto& [name, parameter] : parameters)
      std::ranges::copy(parameter.grad().to_vector(), std::back_inserter(all));
    return Tensor<double, Seq>::from(all, Seq(all.size()));
  };
  CHECK(max(abs(gradients(true) - gradients(false))).item() < 1e-12);
}

TEST_CASE("a mask of queries and keys can stand for causal attention, but not in a cache") {
  nn::Parameters<double> parameters;
  const nn::MultiHeadAttention<Seq, Seq, double> layer(parameters, {Model{4}, Heads{2}});
  const auto x = Generator(1).normal<double>(Batch{2}, Seq{3}, Model{4});
  const auto mask = causal_mask(Query{3}, Key{3});
  CHECK(max(abs(layer(x, {.mask = mask}) - layer(x, {.causal = true}))).item() < 1e-12);
  nn::KeyValueCache<double> cache;
  CHECK_THROWS_AS(layer(x, {.mask = mask, .cache = &cache}), UsageError);
  CHECK_THROWS_WITH(layer(x, {.mask = causal_mask(Query{2}, Key{3})}), ContainsSubstring("'query' has size 3"));
  CHECK(nn::Dropout().add(x, x).value().to_vector() == (x + x).to_vector());
}

}  // namespace
}  // namespace heed::test
