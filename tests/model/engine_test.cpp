#include "inference/engine.hpp"

#include <heed/runtime.hpp>

#include "catch.hpp"
#include "model/models.hpp"
#include "store/fixtures.hpp"

using namespace heed;
using namespace heed::test;

TEST_CASE("rows that are reordered, repeated and dropped keep the scores of their own histories") {
  const ModelConfig config = GENERATE(from_range(varied_configs()));
  const Runtime runtime({.threads = 1});
  ThreadPool pool(2);
  const Engine engine(config, noisy_weights(config), Precision::float32, pool);
  const Sentences sentences(3);
  struct Row {
    int sentence;
    Tokens tokens{};
    double score = 0;
  };
  std::vector<Row> rows{{2}, {0}, {2}, {1}};
  const auto stepper = engine.begin(sentences.sources);
  stepper->start(std::array{2, 0, 2, 1});

  for (const std::vector<int>& parents :
       std::vector<std::vector<int>>{{3, 3, 0, 1, 2}, {4, 0, 0, 2, 1, 3}, {5, 1}, {1}}) {
    std::vector<Candidate> best(rows.size() * 3);
    std::vector<float> all(rows.size() * 23);
    stepper->best(3, best);
    stepper->distribution(all);
    std::vector<Row> next;
    Tokens tokens;
    for (const int parent : parents) {
      const Candidate choice = best[parent * 3 + next.size() % 3];
      CHECK(choice.log_probability == all[parent * 23 + choice.token]);
      Row& row = next.emplace_back(rows[parent]);
      row.tokens.push_back(tokens.emplace_back(choice.token));
      row.score += choice.log_probability;
      CHECK(engine.score(std::array{TokenPair{sentences.sources[row.sentence], row.tokens}})[0] ==
            Approx(row.score).margin(1e-4));
    }
    rows = next;
    stepper->advance(parents, tokens);
  }
}

TEST_CASE("switching a head off is zeroing its part of the output projection") {
  const ModelConfig config = small_config();
  const Runtime runtime({.threads = 1});
  ThreadPool pool(1);
  WeightMap weights = noisy_weights(config);
  const Engine whole(config, weights, Precision::float32, pool);
  StoredTensor& out = weights.at("decoder.1.cross_attention.out.weight");
  std::vector<float> values = values_of(out);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= i % 12 / 4 == 2 ? 0 : 1;
  out = owned_tensor(out.shape, values);

  const Sentences sentences(4);
  const std::vector<double> expected = Engine(config, weights, Precision::float32, pool).score(sentences.pairs);
  CHECK(gap(whole.score(sentences.pairs, std::array{HeadId{AttentionKind::cross, 1, 2}}), expected) < 1e-6);
  CHECK(gap(whole.score(sentences.pairs), expected) > 1e-3);
}

TEST_CASE("with one head, what a key contributes is its weight times its value's norm") {
  ModelConfig config = small_config();
  config.heads = 1;
  const Runtime runtime({.threads = 1});
  ThreadPool pool(1);
  const Tokens source{1, 2, 3}, target{4, 5};
  const AttentionMaps maps =
      Engine(config, noisy_weights(config), Precision::float32, pool).attend({source, target}, true);
  REQUIRE(maps.cross.size() == 2);
  const LayerAttention& layer = maps.cross[1];
  std::vector<float> expected = layer.weights;
  REQUIRE(expected.size() == 6);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= layer.value_norms[i % 3];
  CHECK(gap(layer.contributions, expected) < 1e-5);
  CHECK(maps.decoder[0].weight(0, 0, 1) == 0);
}
