#include "train/learner.hpp"

#include <heed/nn/linear.hpp>
#include <heed/train.hpp>

#include "catch.hpp"
#include "model/models.hpp"
#include "train/tasks/language/task.hpp"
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

Outcome train_briefly(int threads, std::uint64_t seed = 1, const char* device = "cpu") {
  const Sentences sentences(150);
  const Runtime runtime({.threads = threads, .device = device});
  Learner learner(make_translation_objective, small_config(), {.seed = seed, .dropout = 0.3F}, runtime);
  Outcome outcome;
  for (int step = 1; step <= 4; ++step) learner.update(examples_of(sentences.pairs), step, 0.01);
  for (const UpdateResult& result : learner.results()) outcome.losses.push_back(result.loss);
  outcome.parameters = all_of(learner);
  return outcome;
}

/// Windows of 16 tokens, each with its end of a document.
Examples windows_of(int count) {
  Examples examples;
  for (int window = 0; window < count; ++window) {
    examples.ids.push_back(window);
    examples.lengths.insert(examples.lengths.end(), 3, 17);
    for (int i = 0; i < 2 * 17; ++i) examples.tokens.push_back((window + i % 17) % 23);
    for (int i = 0; i < 17; ++i) examples.tokens.push_back(i / 9);
  }
  return examples;
}

}  // namespace

TEST_CASE("the same seed and threads give the same bytes, and other threads the same losses") {
  const Outcome two = train_briefly(2);
  CHECK(train_briefly(2).parameters == two.parameters);
  CHECK(gap(train_briefly(2, 2).losses, two.losses) > 1e-3);
  for (const int threads : {1, 7}) CHECK(gap(train_briefly(threads).losses, two.losses) < 1e-5);
  CHECK(gap(train_briefly(2, 1, "checked").losses, two.losses) < 1e-5);
}

TEST_CASE("an update reads nothing back, and its launches grow with neither the batch nor the vocabulary") {
  const bool translates = GENERATE(true, false), muon = GENERATE(true, false);
  const Runtime runtime({.threads = 2, .device = "checked"});
  const auto launches = [&](int examples, int vocabulary) {
    ModelConfig config = small_config();
    config.source_vocabulary = config.vocabulary = vocabulary;
    if (!translates) config.family = Family::decoder;
    Learner learner(translates ? make_translation_objective : make_language_objective, config,
                    {.token_dropout = 0.1F, .r_drop = translates ? 1.0F : 0, .muon = muon}, runtime);
    const Examples batch = translates ? examples_of(Sentences(examples).pairs) : windows_of(examples);
    learner.update(batch, 1, 0.01);
    const DeviceCounts before = checked_device_counts();
    learner.update(batch, 2, 0.01);
    const DeviceCounts after = checked_device_counts();
    CHECK(after.synchronizations == before.synchronizations);
    const std::vector<UpdateResult> results = learner.results();
    CHECK(results.at(1).is_finite());
    CHECK(results.at(1).gradient_norm > 0);
    return after.launches - before.launches;
  };
  const std::int64_t few = launches(3, 23);
  CHECK(launches(200, 23) == few);
  CHECK(launches(3, 20'000) == few);
}

TEST_CASE("above 100 million parameters the threads share one gradient, which is the one that several copies give",
          "[long]") {
  using namespace axes;
  const Runtime runtime({.threads = 2});
  const auto inputs = Generator(1).normal(Batch(4), Seq(300), Model(64));
  const auto gradient_beside = [&](Index unused, int workers) {
    nn::Parameters parameters;
    DataParallel replicas(runtime, parameters, [&](const nn::Scope<>& scope) {
      scope.parameter("unused", Vocab(unused));
      return nn::Linear<Model, Hidden>(scope / "layer", Model(64), Hidden(96));
    });
    CHECK(replicas.workers() == workers);
    const double loss =
        replicas.backward(4, [&](const auto& layer, Index i) { return mean(tanh(layer(at<Batch>(inputs, i)))); });
    std::vector<float> all = parameters.at("layer.weight").grad().to_vector();
    all.push_back(static_cast<float>(loss));
    return all;
  };
  CHECK(gap(gradient_beside(100'000'000, 1), gradient_beside(1, 2)) < 1e-6);
}

TEST_CASE("a steady step takes no new tensor memory") {
  const Sentences sentences(150);
  const Runtime runtime({.threads = 1});
  Learner learner(make_translation_objective, small_config(), {}, runtime);
  learner.update(examples_of(sentences.pairs), 1, 0.01F);
  learner.results();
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
  learner.update(examples_of(sentences.pairs), 1, 0.01);
  CHECK_FALSE(learner.results().at(0).is_finite());
  bias.fill(0);
  CHECK(all_of(learner) == before);
  learner.update(examples_of(sentences.pairs), 1, 0.01);
  CHECK(learner.results().at(0).is_finite());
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
    for (const auto run : micro_batches(share, 260)) {
      in_order = in_order && run.data() == next;
      next += run.size();
      std::size_t tokens = 0;
      for (const TokenPair& pair : run) tokens += pair.source.size() + pair.target.size();
      largest = std::max(largest, tokens);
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
