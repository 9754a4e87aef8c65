#include "train/learner.hpp"

#include <heed/backend/buffer_pool.hpp>

#include "catch.hpp"
#include "model/models.hpp"
#include "train/micro_batches.hpp"

using namespace heed;
using namespace heed::test;

namespace {

struct Outcome {
  std::vector<double> losses;
  std::vector<float> parameters;
};

Outcome train_briefly(int threads, std::uint64_t seed = 1) {
  const Sentences sentences(150);
  ThreadPool pool(threads);
  Learner learner(small_config(), {}, {.seed = seed, .dropout = 0.3F}, pool);
  Outcome outcome;
  for (int step = 1; step <= 4; ++step) outcome.losses.push_back(learner.update(sentences.pairs, step, 0.01F).loss);
  outcome.parameters.assign(learner.parameters().begin(), learner.parameters().end());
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
  ThreadPool pool(1);
  Learner learner(small_config(), {}, {}, pool);
  learner.update(sentences.pairs, 1, 0.01F);
  const std::size_t blocks = detail::BufferPool::local().fresh_blocks();
  learner.update(sentences.pairs, 2, 0.01F);
  CHECK(detail::BufferPool::local().fresh_blocks() == blocks);
}

TEST_CASE("an update that is not finite changes nothing, and leaves nothing behind") {
  const Sentences sentences(3);
  ThreadPool pool(5);
  Learner learner(small_config(), {}, {}, pool);
  const std::vector<float> before(learner.parameters().begin(), learner.parameters().end());
  learner.parameters().back() = NAN;
  CHECK_FALSE(learner.update(sentences.pairs, 1, 0.01F).applied);
  learner.parameters().back() = before.back();
  CHECK(std::ranges::equal(learner.parameters(), before));
  CHECK(learner.update(sentences.pairs, 1, 0.01F).applied);
}

TEST_CASE("shares and micro-batches cover each pair once, and stay small however large the update") {
  const Sentences sentences(2000, 60);
  const int workers = GENERATE(1, 3, 32);
  const TokenPair* next = sentences.pairs.data();
  bool in_order = true;
  std::size_t largest = 0;
  for (int worker = 0; worker < workers; ++worker) {
    const auto share = share_of(sentences.pairs, small_config(), worker, workers);
    CHECK(share.size() == Approx(2000.0 / workers).epsilon(0.3));
    for (const auto run : micro_batches(share, small_config())) {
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
