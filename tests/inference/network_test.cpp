#include "inference/network.hpp"

#include <numeric>

#include <heed/runtime.hpp>

#include "catch.hpp"
#include "inference/prepared_weights.hpp"
#include "inference/search/stepper.hpp"
#include "model/models.hpp"
#include "store/fixtures.hpp"

using namespace heed;
using namespace heed::inference;
using namespace heed::test;

namespace {

Network network_of(const ModelConfig& config, const WeightMap& weights) {
  ThreadPool pool(2);
  StoredModel stored;
  stored.config = config;
  stored.weights = weights;
  PreparedWeights prepared(stored, Precision::float32, pool);
  return {config, prepared};
}

std::vector<double> scores_of(const Network& network, std::span<const TokenPair> pairs, const Probes& probes = {}) {
  std::vector<Input> rows;
  for (const TokenPair& pair : pairs) rows.push_back(pair_input(pair.source, pair.target));
  std::vector<double> sums;
  for (const std::vector<float>& row : network.score(rows, probes))
    sums.push_back(std::accumulate(row.begin(), row.end(), 0.0));
  return sums;
}

}  // namespace

TEST_CASE("rows that are reordered, repeated and dropped keep the scores of their own histories") {
  const ModelConfig config = GENERATE(from_range(varied_configs()));
  const Runtime runtime({.threads = 1});
  const Network network = network_of(config, noisy_weights(config));
  const Sentences sentences(3);
  struct Row {
    int sentence;
    Tokens tokens{};
    double score = 0;
  };
  std::vector<Row> rows{{2}, {0}, {2}, {1}};
  const auto stepper = network.stepper();
  const auto& sources = sentences.sources;
  stepper->start(std::vector<std::span<const Token>>{sources[2], sources[0], sources[2], sources[1]});

  for (const std::vector<int>& parents :
       std::vector<std::vector<int>>{{3, 3, 0, 1, 2}, {4, 0, 0, 2, 1, 3}, {5, 1}, {1}}) {
    const Ranked best = stepper->likeliest({0, std::ssize(rows)}, 3);
    const std::vector<float> all = stepper->log_probabilities({0, std::ssize(rows)}).to_vector();
    std::vector<Row> next;
    Tokens tokens;
    for (const int parent : parents) {
      const std::size_t choice = parent * 3 + next.size() % 3;
      const Token token = best.tokens.to_vector()[choice];
      CHECK(best.scores.to_vector()[choice] == all[parent * 23 + token]);
      Row& row = next.emplace_back(rows[parent]);
      row.tokens.push_back(tokens.emplace_back(token));
      row.score += all[parent * 23 + token];
      CHECK(scores_of(network, std::array{TokenPair{sentences.sources[row.sentence], row.tokens}})[0] ==
            Approx(row.score).margin(1e-4));
    }
    rows = next;
    stepper->advance(parents, tokens);
  }
}

TEST_CASE("switching a head off is zeroing its part of the output projection") {
  const ModelConfig config = small_config();
  const Runtime runtime({.threads = 1});
  WeightMap weights = noisy_weights(config);
  const Network whole = network_of(config, weights);
  StoredTensor& out = weights.at("decoder.1.cross_attention.out.weight");
  std::vector<float> values = values_of(out);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= i % 12 / 4 == 2 ? 0 : 1;
  out = owned_tensor(out.shape, values);

  const Sentences sentences(4);
  const std::vector<double> expected = scores_of(network_of(config, weights), sentences.pairs);
  CHECK(gap(scores_of(whole, sentences.pairs, {{.ablated = {{AttentionKind::cross, 1, 2}}}}), expected) < 1e-6);
  CHECK(gap(scores_of(whole, sentences.pairs), expected) > 1e-3);
}

TEST_CASE("with one head, what a key contributes is its weight times its value's norm") {
  ModelConfig config = small_config();
  config.heads = 1;
  const Runtime runtime({.threads = 1});
  const Tokens source{1, 2, 3}, target{4, 5};
  LayerAttention layer, self;
  const Probes probes{.maps = {{{AttentionKind::cross, 1}, &layer}, {{AttentionKind::decoder, 0}, &self}},
                      .norms = true};
  network_of(config, noisy_weights(config)).states(std::array{pair_input(source, target)}, probes);
  std::vector<float> expected = layer.weights;
  REQUIRE(expected.size() == 6);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= layer.value_norms[i % 3];
  CHECK(gap(layer.contributions, expected) < 1e-5);
  CHECK(self.weight(0, 0, 1) == 0);
}
