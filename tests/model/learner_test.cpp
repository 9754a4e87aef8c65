#include "train/learner.hpp"

#include <heed/backend/buffer_pool.hpp>

#include "catch.hpp"
#include "model/models.hpp"
#include "train/tasks/translation/micro_batches.hpp"
#include "train/tasks/translation/task.hpp"

using namespace heed;
using namespace heed::test;

namespace {

struct Outcome {
  std::vector<double> losses;
  std::vector<float> parameters;
};

std::vector<float> all_of(const Learner& learner) {
  std::vector<float> all;
  for (const auto& [name, parameter] : learner.parameters())
    std::ranges::copy(parameter.value().to_vector(), back_inserter(all));
  return all;
}

Outcome train_briefly(int threads, std::uint64_t seed = 1) {
  const Sentences sentences(150);
  const Runtime runtime({.threads = threads});
  Learner learner(make_translation_objective, small_config(), {.seed = seed, .dropout = 0.3F}, runtime);
  Outcome outcome;
  for (int step = 1; step <= 4; ++step)
    outcome.losses.push_back(learner.update(examples_of(sentences.pairs), step, 0.01F).loss);
  outcome.parameters = all_of(learner);
  return outcome;
}

}  // namespace

TEST_CASE("the same seed and threads give the same bytes, and other threads the same losses") {
  const Outcome two = train_briefly(2);
  CHECK(train_briefly(2).parameters == two.parameters);
  CHECK(gap(train_briefly(2, 2).losses, two.losses) > 1e-3);
  for (const int threads : {1, 7}) CHECK(gap(train_briefly(threads).losses, two.losses) < 1e-5);
}

TEST_CASE("a steady step takes no new tensor memory") {
  const Sentences sentences(150);
  const Runtime runtime({.threads = 1});
  Learner learner(make_translation_objective, small_config(), {}, runtime);
  learner.update(examples_of(sentences.pairs), 1, 0.01F);
  const std::size_t blocks = detail::BufferPool::local().fresh_blocks();
  learner.update(examples_of(sentences.pairs), 2, 0.01F);
  CHECK(detail::BufferPool::local().fresh_blocks() == blocks);
}

TEST_CASE("an update that is not finite changes nothing, and leaves nothing behind") {
  const Sentences sentences(3);
  const Runtime runtime({.threads = 5});
  Learner learner(make_translation_objective, small_config(), {}, runtime);
  const std::vector<float> before = all_of(learner);
  auto bias = learner.parameters().at("decoder.norm.bias").value();
  bias.fill(NAN);
  CHECK_FALSE(learner.update(examples_of(sentences.pairs), 1, 0.01F).applied);
  bias.fill(0);
  CHECK(all_of(learner) == before);
  CHECK(learner.update(examples_of(sentences.pairs), 1, 0.01F).applied);
}

TEST_CASE("shares and micro-batches cover each pair once, and stay small however large the update") {
  const Sentences sentences(2000, 60);
  const ModelSummary summary = summarize(small_config());
  const int workers = GENERATE(1, 3, 32);
  const TokenPair* next = sentences.pairs.data();
  bool in_order = true;
  std::size_t largest = 0;
  for (int worker = 0; worker < workers; ++worker) {
    const auto share = share_of(sentences.pairs, summary, worker, workers);
    CHECK(share.size() == Approx(2000.0 / workers).epsilon(0.3));
    for (const auto run : micro_batches(share, summary)) {
      in_order = in_order && run.data() == next;
      next += run.size();
      for (const TokenPair& pair : run)
        largest = std::max(largest, run.size() * (pair.source.size() + pair.target.size()));
    }
  }
  CHECK(in_order);
  CHECK(next == sentences.pairs.data() + 2000);
  CHECK(largest <= 640);
}

TEST_CASE("a summary counts the arithmetic of every product, the gate's too") {
  ModelConfig config = small_config();
  config.encoder_layers = 3;
  config.gated = true;
  const ModelSummary summary = summarize(config);
  constexpr double projection = 12 * 12, feed_forward = 3 * 12 * 20;
  CHECK(summary.multiply_adds.at("source") == 3 * (4 * projection + feed_forward) + 2 * 2 * projection);
  CHECK(summary.multiply_adds.at("target") == 2 * (6 * projection + feed_forward));
  CHECK(summary.multiply_adds.at("") == 12 * 23);
  CHECK(summary.attention_multiply_adds.at({"source", "source"}) == 3 * 2 * 12);
}
