// Each fused step against its definition in ordinary operations, in values and in gradients.
#include <heed/nn.hpp>
#include <heed/runtime.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "device/cpu/machine.hpp"

namespace {

using namespace heed;
using namespace heed::axes;
using test::gap;

/// `run()`, and the gradients of a random weighted sum of it.
template <class... Leaves>
std::vector<float> with_gradients(const auto& run, const Leaves&... leaves) {
  (leaves.zero_grad(), ...);
  const auto y = run();
  y.backward(map(y.value(), [i = std::make_shared<int>()](float) {
    return static_cast<float>(detail::random_fraction(1, ++*i));
  }));
  std::vector<float> all = y.value().to_vector();
  for (const auto& gradient : {leaves.grad().to_vector()...}) all.insert(all.end(), gradient.begin(), gradient.end());
  return all;
}

void check_against(const std::vector<float>& expected, const auto& fused) {
  for (const KernelSet& set : kernel_sets()) {
    INFO(set.name);
    const detail::DeviceScope kernels(&set.device);
    CHECK(gap(fused(), expected) < 1e-4);
  }
  const auto on = [&](int threads) {
    const Runtime runtime({.threads = threads});
    return fused();
  };
  CHECK(on(3) == on(1));
}

}  // namespace

constexpr auto fused_attention = [](const auto&... all) { return nn::scaled_dot_product_attention(all...); };

TEST_CASE("attention equals its definition with every option") {
  const int variant = GENERATE(range(0, 24));
  // Each option alone, all of them, and some seeded mixtures.
  const std::uint64_t options = variant < 8 ? 1 << variant : variant == 8 ? 255 : detail::random_bits(5, variant);
  const auto has = [&](int bit) { return (options >> bit & 1) != 0; };
  CAPTURE(options & 255);
  Generator random(1);
  const Batch batch(2);
  const Heads heads(6), key_heads(has(0) ? 2 : 6);
  const Key keys(21);
  const Query queries(has(1) ? 13 : 21);
  const HeadDim depth(variant % 2 == 0 ? 16 : 5);
  const Var q(random.normal(batch, heads, queries, depth));
  const Var k(random.normal(batch, key_heads, keys, depth)), v(random.normal(batch, key_heads, keys, depth));
  const Var bias(random.normal(heads, queries, keys));
  nn::Scoring<float> scoring{.scale = nn::Scale(0.3), .causal = has(2), .window = has(3) ? 5 : 0};
  if (variant % 3 == 1) scoring.cap = 1.5F;
  if (has(4)) scoring.mask = random.uniform(batch, keys) < 0.6;
  if (has(4) && has(0)) scoring.mask = random.uniform(queries, keys) < 0.6;
  if (has(4) && has(1))
    scoring.mask = rearrange<"key batch query -> batch query key">(random.uniform(keys, batch, queries) < 0.6);
  if (has(5)) scoring.bias = bias;
  if (has(6)) scoring.documents = cast<int>(repeat<"key -> batch key">(arange(keys), batch) / (arange(batch) + 6));

  const auto run = [&](const auto& attention) {
    const std::array<std::uint64_t, 2> seeds{3, 4};
    nn::Dropout dropout(has(7) ? 0.4F : 0, std::span(seeds).first(1 + variant % 2));
    scoring.dropout = &dropout;
    return with_gradients([&] { return attention(q, k, v, scoring); }, q, k, v, bias);
  };
  check_against(run(nn::definition::scaled_dot_product_attention<float>), [&] { return run(fused_attention); });
}

TEST_CASE("attention on packed sequences equals its definition") {
  const int variant = GENERATE(range(0, 6));
  const bool self = variant < 4;
  CAPTURE(variant);
  const nn::Sequences queries(std::vector<Index>{3, 41, 1, 17}), memory(std::vector<Index>{20, 2, 1, 35});
  const nn::Sequences& keys = self ? queries : memory;
  Generator random(1);
  const Var q(random.normal(Batch(1), Heads(6), Query(queries.tokens()), HeadDim(16)));
  const Var k(random.normal(Batch(1), Heads(2), Key(keys.tokens()), HeadDim(16))), v(k.value() * k.value());
  const Var bias(random.normal(Heads(6), Query(queries.longest()), Key(keys.longest())));
  nn::Scoring<float> scoring{.scale = nn::Scale(0.3),
                             .causal = variant / 2 == 1,
                             .window = variant == 1 || variant == 2 ? 5 : 0,
                             .query_sequences = &queries,
                             .key_sequences = &keys};
  if (variant % 2 == 1) scoring.bias = bias;
  const auto run = [&](const auto& attention) {
    return with_gradients([&] { return attention(q, k, v, scoring); }, q, k, v, bias);
  };
  check_against(run(nn::definition::scaled_dot_product_attention<float>), [&] { return run(fused_attention); });
}

TEST_CASE("a row of minus infinity in the bias weighs all keys equally, and leaves the gradients finite") {
  Generator random(1);
  const Query queries(GENERATE(1, 20));
  const Var q(random.normal(Batch(1), Heads(2), queries, HeadDim(8)));
  const Var k(random.normal(Batch(1), Heads(2), Key(20), HeadDim(8)));
  const Var bias(where(arange(queries) == 0, -INFINITY, random.normal(Heads(2), queries, Key(20))));
  const auto run = [&](const auto& attention) {
    return with_gradients(
        [&] { return slice<Query>(attention(q, k, k, nn::Scoring<float>{.bias = bias}), 1, queries.size()); }, q, k);
  };
  check_against(run(nn::definition::scaled_dot_product_attention<float>), [&] { return run(fused_attention); });
  const auto y = nn::scaled_dot_product_attention(q, k, k, {.bias = bias});
  CHECK(max(abs(at<Query>(y, 0) - mean<Key>(k))).item() < 1e-6);
  sum(y).backward();
  CHECK(all(isfinite(k.grad())).item());
}

TEST_CASE("attention divides by the root of head_dim, unless it is given a scale") {
  const Var q(Generator(1).normal(Batch(1), Heads(2), Query(3), HeadDim(16)));
  const auto k = rename<"query -> key">(q);
  const auto usual = nn::scaled_dot_product_attention(q, k, k).value().to_vector();
  CHECK(usual ==
        nn::scaled_dot_product_attention(q.value(), k.value(), k, {.scale = nn::Scale(0.25)}).value().to_vector());
  CHECK(gap(usual, nn::scaled_dot_product_attention(q, k, k, {.scale = nn::Scale(1)}).value().to_vector()) > 0.01);
  const Var odd(Generator(1).normal(Batch(1), Heads(3), Key(3), HeadDim(16)));
  CHECK_THROWS_WITH(nn::scaled_dot_product_attention(q, odd, odd), ContainsSubstring("no multiple of the 3"));
}

TEST_CASE("the norms equal their definitions") {
  const bool centred = GENERATE(true, false);
  nn::Parameters parameters;
  const nn::LayerNorm<Model> norm(parameters, Model(70), centred ? nn::NormKind::layer : nn::NormKind::rms, 0.01F);
  for (const auto& [name, parameter] : parameters) parameters.initialize(name, nn::init::normal(1));
  const Var x(Generator(1).normal(Batch(9), Seq(60), Model(70)) + 1);
  const auto gain = parameters.get<Model>("weight"), bias = centred ? parameters.get<Model>("bias") : gain;
  const auto defined = [&] {
    return centred ? nn::definition::layer_norm<Model>(x, gain, bias, 0.01)
                   : nn::definition::rms_norm<Model>(x, gain, 0.01);
  };
  check_against(with_gradients(defined, x, gain, bias),
                [&] { return with_gradients([&] { return norm(x); }, x, gain, bias); });
}

TEST_CASE("rotary positions equal their definition") {
  Generator random(1);
  const Var x(random.normal(Batch(2), Heads(3), Seq(7), HeadDim(22)));
  const auto angles = random.normal(Seq(7), nn::RotaryPair(11));
  const nn::Rotary rotary(cast<double>(angles));
  check_against(with_gradients([&] { return nn::definition::rotary(x, angles); }, x),
                [&] { return with_gradients([&] { return rotary(x); }, x); });
}

TEST_CASE("the loss equals its definition") {
  nn::Parameters parameters;
  const nn::OutputLayer<Model, Vocab> output =
      nn::OutputLayer<Model, Vocab>(parameters, Model(10), Vocab(400)).capped(GENERATE(0.0F, 0.5F));
  Generator random(1);
  const Var x(random.normal(Batch(3), Seq(8), Model(10)));
  const auto targets =
      where(random.uniform(Batch(3), Seq(8)) < 0.2, -1, random.integers<int>(0, 400, Batch(3), Seq(8)));
  const auto run = [&](const auto& backward) {
    x.zero_grad(), parameters.zero_grad();
    std::vector all{static_cast<float>(backward())};
    for (const auto& part :
         {x.grad().to_vector(), parameters.at("weight").grad().to_vector(), parameters.at("bias").grad().to_vector()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  };
  const auto expected = run([&] {
    const auto loss = nn::definition::cross_entropy<Vocab>(output(x), targets, 0.1);
    return loss.backward(), loss.item();
  });
  check_against(expected, [&] { return run([&] { return output.backward_loss(x, targets, 0.1F); }); });
}
