// The decoder and the encoder. data/mistral.safetensors comes from tools/reference/optimizers_and_decoder.py.
#include <heed/models.hpp>
#include <heed/safetensors.hpp>
#include <heed/train.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "store/fixtures.hpp"
#include "store/formats/safetensors.hpp"

namespace {

using namespace heed;
using namespace heed::axes;
using namespace heed::models;
using test::gap;

Config small(Positions positions = Positions::rotary) {
  return {.vocabulary = 19,
          .layers = 2,
          .width = 12,
          .feed_forward = 20,
          .heads = 4,
          .head_dim = 6,
          .kv_heads = 2,
          .positions = positions};
}

TokenIds<Seq> random_tokens(Index rows = 2) { return Generator(1).integers<int>(0, 19, Batch(rows), Seq(9)); }

std::vector<float> values(const auto& x) { return x.value().to_vector(); }

}  // namespace

TEST_CASE("rotary angles are rounded as in transformers, which matters far into a text") {
  Config config = small();
  config.rotary_base = 500'000;
  const auto x = Tensor<float, Batch, Heads, Seq, HeadDim>::from(std::vector<float>{1, 1, 1, 0, 0, 0}, Batch(1),
                                                                 Heads(1), Seq(1), HeadDim(6));
  // torch.sin(100000 * (1 / 500000.0 ** (torch.arange(0, 6, 2) / 6))); the exact angle gives -0.1419.
  CHECK(values(rotary_positions(config, 1, 100'000)(x))[4] == Approx(-0.1417651).margin(1e-6));
}

TEST_CASE("a decoder with grouped keys, rotary positions and a window matches transformers") {
  const char* path = "model/data/mistral.safetensors";
  Config config = small();
  config.window = 4;
  config.norm_kind = nn::NormKind::rms;
  config.activation = nn::Activation::swish;
  config.gated = true;
  config.linear_bias = config.tie_output = config.scale_embeddings = false;
  nn::Parameters parameters;
  const Decoder decoder(parameters, config);
  const TensorFile file(path);
  file.load(parameters.state_dict());
  const auto tokens = file.get<int, Batch, Seq>("tokens");

  const Runtime runtime({.threads = 2});
  const auto states = decoder(tokens);
  CHECK(gap(values(decoder.output()(states)), file.get<float, Batch, Seq, Vocab>("logits").to_vector()) < 1e-4);
  decoder.output().backward_loss(slice<Seq>(states, 0, 8), slice<Seq>(tokens, 1, 9), 0, 1.0F / 16);
  const RawTensors stored = read_safetensors(path).tensors;
  for (const auto& [name, parameter] : parameters) {
    INFO(name);
    CHECK(gap(parameter.grad().to_vector(), test::values_of(stored.at("grad." + name))) < 1e-4);
  }
}

TEST_CASE("a decoder's cache gives the states of one pass, with every kind of position") {
  Config config = small(GENERATE(Positions::sinusoidal, Positions::relative, Positions::learned, Positions::rotary));
  config.window = GENERATE(0, 3);
  std::optional<Runtime> runtime;
  if (GENERATE(false, true)) runtime.emplace(RuntimeOptions{.threads = 1});
  nn::Parameters parameters;
  const Decoder decoder(parameters, config);
  const auto tokens = random_tokens();
  const auto whole = decoder(tokens);
  Cache cache;
  for (const Index last : {4, 5, 6, 9}) {
    const Index first = cache.length();
    CHECK(gap(values(decoder(slice<Seq>(tokens, first, last), {.cache = &cache})),
              values(slice<Seq>(whole, first, last))) < 1e-4);
  }
}

TEST_CASE("packed documents do not see each other") {
  nn::Parameters parameters;
  const Decoder decoder(parameters, small());
  const auto tokens = random_tokens();
  const auto documents = cast<int>(repeat<"seq -> batch seq">(arange(Seq(9)) >= 4, Batch(2)));
  const auto alone = values(decoder(slice<Seq>(tokens, 4, 9)));
  CHECK(gap(values(slice<Seq>(decoder(tokens, {.documents = documents}), 4, 9)), alone) < 1e-4);
  CHECK(gap(values(slice<Seq>(decoder(tokens), 4, 9)), alone) > 0.01);
}

TEST_CASE("an encoder sees later tokens, and no padding") {
  nn::Parameters parameters;
  const Encoder encoder(parameters, small(Positions::learned));
  const auto tokens = random_tokens();
  const auto start = values(encoder(slice<Seq>(tokens, 0, 5)));
  const auto mask = repeat<"seq -> batch seq">(arange(Seq(9)) < 5, Batch(2));
  CHECK(gap(values(slice<Seq>(encoder(tokens, {.mask = mask}), 0, 5)), start) < 1e-4);
  CHECK(gap(values(slice<Seq>(encoder(tokens), 0, 5)), start) > 0.01);
  Cache cache;
  CHECK_THROWS_WITH(encoder(tokens, {.cache = &cache}), ContainsSubstring("causal"));
  CHECK_THROWS_WITH(encoder(TokenIds<Seq>(Batch(1), Seq(1025))),
                    ContainsSubstring("1025 positions, which is more than max_positions"));
}

TEST_CASE("probe points read the parts of the residual stream, and replace them") {
  nn::Parameters parameters;
  const Decoder decoder(parameters, small());
  const auto tokens = random_tokens();
  std::vector<States<Seq>> seen;
  const auto keep = [&](States<Seq>& x) { seen.push_back(x); };
  Probes<Seq> probes;
  probes[1] = {.residual_pre = keep,
               .self_attention = {.output = keep},
               .residual_mid = keep,
               .feed_forward_output = keep,
               .residual_post = keep};
  const auto usual = values(decoder(tokens, {.probes = &probes}));
  REQUIRE(seen.size() == 5);
  CHECK(usual == values(decoder(tokens)));
  CHECK(gap(values(seen[0] + seen[1]), values(seen[2])) < 1e-6);
  CHECK(gap(values(seen[2] + seen[3]), values(seen[4])) < 1e-6);

  const auto with = [&](const BlockProbes<Seq>& last, const TokenIds<Seq>& input) {
    Probes<Seq> just{{1, last}};
    return values(decoder(input, {.probes = &just}));
  };
  CHECK(with({.residual_pre = [&](auto& x) { x = seen[0]; }}, (tokens + 1) / 2) == usual);
  const auto others = cast<float>(arange(Heads(4)) != 2);
  const auto ablated = with({.self_attention = {.heads = [&](auto& heads) { heads = heads * others; }}}, tokens);
  CHECK(ablated == with({.self_attention = {.head_scale = others}}, tokens));
  CHECK(gap(ablated, usual) > 0.01);
  const auto zero = [](auto& x) { x = x * 0; };
  CHECK(with({.feed_forward_hidden = zero}, tokens) == with({.feed_forward_output = zero}, tokens));
  CHECK(gap(with({.feed_forward_hidden = zero}, tokens), usual) > 0.01);
  probes[2];
  CHECK_THROWS_WITH(decoder(tokens, {.probes = &probes}), ContainsSubstring("no position 2"));
}

TEST_CASE("data-parallel gradients equal those of one pass, for any threads") {
  const auto tokens = random_tokens(5);
  const auto loss_of = [](const Decoder<>& model, const TokenIds<Seq>& rows) {
    return nn::definition::cross_entropy<Vocab>(model.output()(model(rows)), rows);
  };
  nn::Parameters alone;
  const auto expected = loss_of(Decoder(alone, small()), tokens);
  expected.backward();

  const Runtime runtime({.threads = GENERATE(1, 2, 7)});
  nn::Parameters parameters;
  const ProcessGroup group;
  DataParallel replicas(
      runtime, parameters, [](const nn::Scope<>& scope) { return Decoder(scope, small()); }, &group);
  const auto row = [&](const Decoder<>& model, Index i) { return loss_of(model, slice<Batch>(tokens, i, i + 1)); };
  CHECK_THROWS_AS(replicas.backward(6, row), ShapeError);
  parameters.zero_grad();
  CHECK(replicas.backward(5, row) == Approx(expected.item()));
  for (const auto& [name, parameter] : parameters) {
    INFO(name);
    CHECK(gap(parameter.grad().to_vector(), alone.at(name).grad().to_vector()) < 1e-3);
  }
}
