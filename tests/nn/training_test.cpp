// Losses, freezing, and the mistakes in training that must not pass in silence.
#include <heed/models.hpp>
#include <heed/optim.hpp>

#include "catch.hpp"

namespace heed::test {
namespace {

using namespace axes;

TEST_CASE("losses have the values of their formulas, also where a logit is minus infinity") {
  const double never = -HUGE_VAL;
  const Var logits(Tensor<double, Batch, Vocab>::from({0, std::log(3), never, never, 5, 5}, Batch{2}, Vocab{3}));
  const auto loss = nn::cross_entropy<Vocab>(logits, Tensor<int, Batch>::from({1, -1}, Batch{2}));
  CHECK(std::abs(loss.item() - std::log(4.0 / 3)) < 1e-12);
  CHECK(std::abs(at<Batch, Vocab>(grad(loss, logits), 0, 0).item() - 0.25) < 1e-12);
  const auto even = Tensor<double, Vocab>::from({2, 2, never}, Vocab{3});
  const auto divergence = nn::kl_divergence<Vocab>(at<Batch>(logits, 0), even);
  CHECK(std::abs(divergence.item() - std::log(4.0 / 3) / 2) < 1e-12);
  CHECK(all(isfinite(grad(divergence, logits))).item());

  const Var scores(Tensor<double, Batch>::from({0, 1000}, Batch{2}));
  const auto binary = nn::binary_cross_entropy(scores, Tensor<bool, Batch>::from({true, false}, Batch{2}));
  CHECK(std::abs(binary.item() - (std::log(2) + 1000) / 2) < 1e-12);
  CHECK(grad(binary, scores).value().to_vector() == std::vector{-0.25, 0.5});
  CHECK(nn::mean_squared_error(scores, arange<double>(Batch{2}) * 998).item() == 2);
}

TEST_CASE("a frozen parameter has no gradient, no state and no part in clipping") {
  nn::Parameters parameters;
  const nn::Linear first(parameters / "layer1", Model{3}, Model{3}), second(parameters / "layer10", Model{3}, Model{3});
  const auto x = Generator(1).normal(Batch{2}, Model{3});
  CHECK_THROWS_WITH(parameters.freeze("layer"), ContainsSubstring("no parameter or scope"));
  parameters.freeze("layer1");
  CHECK(!first(x).requires_grad());
  optim::AdamW optimizer(parameters);
  const auto before = first.weight().value().to_vector(), trained = second.weight().value().to_vector();
  sum(second(first(x))).backward();
  const auto weight = second.weight().grad();
  CHECK(std::abs(optim::grad_norm(parameters) - std::sqrt(sum(weight * weight).item() + 3 * 4)) < 1e-5);
  optimizer.step();
  parameters.zero_grad();
  CHECK(first.weight().value().to_vector() == before);
  CHECK(second.weight().value().to_vector() != trained);
  const StateDict state = optimizer.state_dict();
  for (const auto& [name, entry] : detail::raw(state)) CHECK(name.find("layer1.") == std::string::npos);

  parameters.unfreeze();
  CHECK(first(x).requires_grad());
  CHECK_THROWS_WITH(optimizer.step(), ContainsSubstring("make it last"));
  optim::SGD later(parameters);
  (parameters / "late").parameter("gain", Model{3});
  CHECK_THROWS_WITH(later.step(), ContainsSubstring("was added"));
}

TEST_CASE("a scope that has outlived its parameters says so, and those cannot be copied") {
  const nn::Scope<> scope = nn::Parameters() / "block";
  CHECK_THROWS_WITH(scope.parameter("gain", Model{3}), ContainsSubstring("outlived"));
  STATIC_REQUIRE(!std::is_copy_constructible_v<nn::Parameters<>>);
}

TEST_CASE("dropout does not hand out the memory of a read-only tensor") {
  const Tensor<const float, Seq> x = arange<float>(Seq{3});
  nn::Dropout()(x).value().fill(7);
  CHECK(x.to_vector() == std::vector<float>{0, 1, 2});
}

TEST_CASE("a model takes ids of any type, and refuses a probe's wrong sizes and a gradient through a cache") {
  nn::Parameters parameters;
  const models::Decoder gpt(parameters, {.vocabulary = 7, .layers = 1, .width = 8, .feed_forward = 8, .heads = 2});
  const auto tokens = models::TokenIds<Seq>::from({1, 2, 3}, Batch{1}, Seq{3});
  const auto next = argmax<Vocab>(gpt.output()(gpt(tokens)));
  CHECK(gpt(next).value().to_vector() == gpt(cast<int>(next)).value().to_vector());
  CHECK_THROWS_AS(gpt(next + (Index{1} << 32)), ShapeError);

  models::Probes<Seq> probes;
  probes[0].residual_post = [](auto& x) { x = slice<Seq>(x, 0, 2); };
  CHECK_THROWS_WITH(gpt(tokens, {.probes = &probes}), ContainsSubstring("a probe's value must have the sizes"));

  models::Cache cache;
  CHECK_THROWS_WITH(sum(gpt(tokens, {.cache = &cache})).backward(), ContainsSubstring("without the cache"));
}

}  // namespace
}  // namespace heed::test
