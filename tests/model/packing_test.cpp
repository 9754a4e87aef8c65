// A packed batch gives what the same sequences give in rows of their own.
#include <heed/runtime.hpp>

#include "catch.hpp"
#include "model/models.hpp"
#include "model/transformer.hpp"

using namespace heed;
using namespace heed::model;
using namespace heed::test;

TEST_CASE("packing changes neither the loss nor a gradient, with dropout and every kind of positions") {
  std::vector<ModelConfig> configs = varied_configs();
  configs.push_back(small_config());
  configs.back().positions = Positions::learned;
  configs.push_back(small_config());
  configs.back().positions = Positions::rotary;
  configs.back().window = 3;
  configs.back().kv_heads = 1;
  const ModelConfig config = GENERATE_COPY(from_range(configs));
  const Runtime runtime({.threads = 2, .device = GENERATE("cpu", "checked")});
  nn::Parameters parameters;
  const Transformer model(parameters, config);
  const Sentences sentences(6, 40);
  const std::vector<std::uint64_t> seeds{11, 12, 13, 14, 15, 16};

  const auto outcome = [&](double loss) {
    std::vector<float> all{static_cast<float>(loss)};
    for (const auto& [name, parameter] : parameters)
      std::ranges::copy(parameter.grad().to_vector(), back_inserter(all));
    parameters.zero_grad();
    return all;
  };
  const auto loss_of = [&](std::size_t first, std::size_t count) {
    const PackedPairs batch(std::span(sentences.pairs).subspan(first, count));
    nn::Dropout dropout(0.2F, std::span(seeds).subspan(first, count)), on_weights = dropout;
    // A single pair goes the way of an ordinary row.
    const nn::Sequences* sources = count > 1 ? &batch.sources : nullptr;
    const nn::Sequences* targets = count > 1 ? &batch.targets : nullptr;
    const auto memory =
        model.encode(batch.source, {.dropout = &dropout, .attention_dropout = &on_weights, .sequences = sources});
    const auto states = model.decode(batch.previous, memory,
                                     {.dropout = &dropout, .attention_dropout = &on_weights, .sequences = targets});
    return model.output().backward_loss(states, batch.next, 0.1F, 0.01F);
  };
  double alone = 0;
  for (std::size_t pair = 0; pair < seeds.size(); ++pair) alone += loss_of(pair, 1);
  const std::vector<float> expected = outcome(alone);
  CHECK(gap(outcome(loss_of(0, seeds.size())), expected) < 1e-5);
}

TEST_CASE("packed sequences refuse what they cannot do") {
  nn::Parameters parameters;
  const Transformer model(parameters, small_config());
  const Sentences sentences(3);
  const PackedPairs batch(sentences.pairs), other(std::span(sentences.pairs).first(2));
  CHECK_THROWS_WITH(nn::Sequences(std::vector<Index>{2, 0}), ContainsSubstring("at least one token"));
  CHECK_THROWS_AS(model.encode(batch.source, {.sequences = &other.sources}), ShapeError);
  CHECK_THROWS_WITH(model.encode(batch.source, {.mask = batch.source >= 0, .sequences = &batch.sources}),
                    ContainsSubstring("take no mask"));
  const auto memory = model.encode(batch.source, {.sequences = &batch.sources});
  CHECK_THROWS_WITH(model.decode(other.previous, memory, {.sequences = &other.targets}),
                    ContainsSubstring("the same number of sequences"));
  Cache cache;
  CHECK_THROWS_WITH(model.decode(batch.previous, memory, {.cache = &cache, .sequences = &batch.targets}),
                    ContainsSubstring("cannot be packed"));
}
