// Low-rank adapters, and sequences that share a prefix.
#include <heed/models.hpp>
#include <heed/optim.hpp>

#include "close.hpp"
#include "gradient_check.hpp"

namespace heed::test {

using namespace axes;

TEST_CASE("LoRA adds a scaled low-rank product to a frozen layer, and has its gradient") {
  nn::Parameters<double> weights, adapters;
  const nn::Linear<Model, Hidden, double> base(weights / "up", Model(5), Hidden(4));
  const nn::Lora adapted(adapters / "up", base, {.rank = 2, .alpha = 3});
  const Var x(Tensor<double, Seq, Model>::from(noise<double>(15, 1), Seq(3), Model(5)));
  CHECK(adapters.count() == 2 * 5 + 4 * 2);
  CHECK(adapted(x).value().to_vector() == base(x).value().to_vector());

  adapters.initialize("up.lora_b", nn::init::normal(1));
  const auto a = adapters.get<nn::LoraRank, nn::InFeatures>("up.lora_a");
  const auto b = adapters.get<nn::OutFeatures, nn::LoraRank>("up.lora_b");
  const auto merged =
      base.weight().value() +
      1.5 * einsum<"out_features lora_rank, lora_rank in_features -> out_features in_features">(b.value(), a.value());
  const auto expected = einsum<"seq in_features, out_features in_features -> seq out_features">(
      rename<Model, nn::InFeatures>(x.value()), merged);
  CHECK(gap(adapted(x).value().to_vector(), expected.to_vector()) < 1e-12);
  CHECK(gap(adapted.weight().value().to_vector(), merged.to_vector()) < 1e-12);
  CHECK(gradient_error([&](const auto&...) { return adapted(x); }, x, a, b) < 1);
  CHECK(max(abs(weights.at("up.weight").grad())).item() == 0);
  CHECK_THROWS_AS(nn::Lora(adapters / "other", base, {.rank = 0}), UsageError);
}

TEST_CASE("a scope with LoRA adapts every linear map of a block, and trains nothing else") {
  nn::Parameters weights, adapters;
  const models::FeedForward layer(nn::Scope<float>(weights).with_lora(adapters, {.rank = 2}) / "layer",
                                  {.width = 6, .feed_forward = 10});
  CHECK(adapters.count() == 2 * 2 * (6 + 10));
  const Var x(Generator(1).normal(Batch(1), Seq(3), Model(6)));
  const auto loss = [&] { return sum(layer(x) * layer(x)); };
  const float before = loss().value().item();
  optim::AdamW optimizer(adapters, {.learning_rate = 0.01});
  for (int step = 0; step < 20; ++step) {
    loss().backward();
    optimizer.step();
  }
  CHECK(loss().value().item() < before / 2);
  CHECK(optim::grad_norm(weights) == 0);
}

TEST_CASE("a shared prefix must fit, and needs causal attention") {
  const std::vector<Index> lengths{3, 4};
  const nn::Sequences shared(lengths, std::vector<Index>{0, 2});
  CHECK(shared.tokens() == 5);
  CHECK(shared.positions<Seq>().to_vector() == std::vector{0, 1, 2, 2, 3});
  CHECK(shared.place(1, 1) == 1);
  CHECK(shared.place(1, 2) == 3);
  CHECK_THROWS_AS(nn::Sequences(lengths, std::vector<Index>{0, 4}), UsageError);
  CHECK_THROWS_AS(nn::Sequences(lengths, std::vector<Index>{1, 0}), UsageError);
  nn::Parameters parameters;
  const nn::MultiHeadAttention<> attention(parameters, {Model(4), Heads(2)});
  const auto x = Generator(1).normal(Batch(1), Seq(5), Model(4));
  CHECK(attention(x, {.causal = true, .query_sequences = &shared}).size<Seq>() == 5);
  CHECK_THROWS_WITH(attention(x, {.query_sequences = &shared}), ContainsSubstring("causal"));
}

}  // namespace heed::test
