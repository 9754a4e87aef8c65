#include <algorithm>
#include <set>

#include "catch.hpp"
#include "scratch.hpp"
#include "train/tasks/random.hpp"
#include "train/tasks/translation/corpus/batches.hpp"
#include "train/tasks/translation/corpus/demo.hpp"
#include "train/tasks/translation/corpus/training_text.hpp"

using namespace heed;

namespace {

TokenCorpus random_corpus(int pairs) {
  Random random(7);
  TokenCorpusBuilder corpus;
  for (int i = 0; i < pairs; ++i) {
    const std::size_t length = 3 + random.below(25);
    corpus.add(Tokens(length + random.below(4), i), Tokens(length, -i));
  }
  return std::move(corpus).finish();
}

std::vector<std::uint64_t> ids(const std::vector<TokenPair>& pairs) {
  std::vector<std::uint64_t> all;
  all.reserve(pairs.size());
  for (const TokenPair& pair : pairs) all.push_back(pair.id);
  return all;
}

}  // namespace

TEST_CASE("a token corpus gives back its pairs") {
  TokenCorpusBuilder builder;
  builder.add(Tokens{1, 2, 3}, Tokens{4});
  builder.add(Tokens{5}, Tokens{6, 7});
  const TokenCorpus corpus = std::move(builder).finish();
  REQUIRE(corpus.size() == 2);
  CHECK(std::ranges::equal(corpus[0].source, Tokens{1, 2, 3}));
  CHECK(std::ranges::equal(corpus[1].target, Tokens{6, 7}));
  CHECK(corpus[1].id == 1);
  CHECK(corpus.target_tokens() == 3);
}

TEST_CASE("epochs hold each pair once, in updates of the size asked for") {
  const TokenCorpus corpus = random_corpus(3000);
  const std::int64_t batch_tokens = GENERATE(64, 300, 2048, 5000);
  Batches batches(corpus, batch_tokens, 1, 3);
  const std::int64_t steps = batches.steps_for(3);
  std::vector<int> seen(corpus.size());
  double tokens = 0;
  for (std::int64_t step = 1; step <= steps; ++step) {
    for (const TokenPair& pair : batches.update(step)) {
      ++seen[pair.id];
      if (step < steps) tokens += static_cast<double>(pair.target.size());
    }
  }
  CHECK(seen == std::vector(corpus.size(), 3));
  CHECK(tokens / (steps - 1) == Approx(batch_tokens).epsilon(0.02));
  CHECK(batches.epochs_after(steps) == 3);
}

TEST_CASE("no update is empty or more than the corpus, whatever the batch size") {
  const TokenCorpus corpus = random_corpus(40);
  CHECK(Batches(corpus, 1, 1).update(77).size() == 1);
  CHECK(Batches(corpus, 1'000'000, 1).update(3).size() == 40);
  CHECK(Batches(random_corpus(1), 256, 1).update(2).size() == 1);
}

TEST_CASE("an update mixes lengths, while neighbours have like lengths") {
  const std::vector<TokenPair> pairs = Batches(random_corpus(20'000), 2048, 1).update(1);
  std::set<std::size_t> lengths;
  int jumps = 0;
  for (std::size_t i = 1; i < pairs.size(); ++i) {
    lengths.insert(pairs[i].target.size());
    jumps += std::abs(std::ssize(pairs[i].target) - std::ssize(pairs[i - 1].target)) > 1 ? 1 : 0;
  }
  CHECK(lengths.size() >= 4);
  CHECK(jumps < 2048 / 256);
}

TEST_CASE("an update follows from the seed and the step alone") {
  const TokenCorpus corpus = random_corpus(500);
  Batches in_order(corpus, 512, 1);
  for (std::int64_t step = 1; step < 40; ++step) in_order.update(step);
  CHECK(ids(in_order.update(40)) == ids(Batches(corpus, 512, 1).update(40)));
  CHECK(ids(in_order.update(1)) == ids(Batches(corpus, 512, 1).update(1)));
  CHECK(ids(in_order.update(1)) != ids(Batches(corpus, 512, 2).update(1)));

  Batches whole(corpus, corpus.target_tokens(), 1);
  CHECK(ids(whole.update(1)) != ids(whole.update(2)));
}

TEST_CASE("the demo's sentences are all different, and its German reorders and agrees") {
  const DemoCorpus demo = demo_corpus();
  std::map<std::string, std::string> german;
  for (const auto* part : {&demo.training, &demo.validation, &demo.unseen}) {
    for (const TextPair& pair : *part) german[pair.source] = pair.target;
  }
  CHECK(german.size() == demo.training.size() + demo.validation.size() + demo.unseen.size());

  const auto always = [&](std::string_view english, std::string_view expected) {
    int found = 0;
    for (const auto& [source, target] : german) {
      if (source.find(english) == std::string::npos) continue;
      ++found;
      if (target.find(expected) == std::string::npos) return false;
    }
    return found > 0;
  };
  CHECK(always("sees a small dog", "einen kleinen Hund"));
  CHECK(always("a tired child sees", "ein müdes Kind"));
  CHECK(always("the big cats", "die großen Katzen"));
  CHECK(always("that the dog has", " hat"));
  CHECK(always("because the dog can see", "sehen kann"));
  CHECK(always(", the women must", ", müssen die Frauen"));
}

TEST_CASE("held-out pairs are not trained on, and stay with their translations") {
  const test::Scratch scratch;
  std::string table;
  for (int i = 0; i < 200; ++i) table += "left " + std::to_string(i) + "\tright " + std::to_string(i) + "\n";
  PairSettings settings;
  settings.training.data = {scratch.write("pairs.tsv", table)};
  const TrainingText text = read_training_text(settings, 1000, {});
  REQUIRE(text.validation.size() == 10);
  REQUIRE(text.training.count == 190);
  std::vector<std::string> trained_on;
  text.training.for_each([&](const TextPair& pair) { trained_on.push_back(pair.source); });
  CHECK(trained_on == text.sample.sources);
  CHECK(read_training_text(settings, 2, {}).sample.sources == std::vector{trained_on[0], trained_on[95]});
  for (std::size_t i = 0; i < text.validation.size(); ++i) {
    CHECK(std::ranges::count(trained_on, text.validation.sources[i]) == 0);
    CHECK(text.validation.sources[i].substr(5) == text.validation.targets[i].substr(6));
  }

  settings.holdout = 200;
  CHECK_THROWS_WITH(read_training_text(settings, 0, {}), ContainsSubstring("leaves none"));
}
