#include <heed/safetensors.hpp>

#include "catch.hpp"
#include "device/cpu/machine.hpp"
#include "inference/prepared_weights.hpp"
#include "model/models.hpp"
#include "model/transformer.hpp"
#include "store/fixtures.hpp"
#include "store/formats/safetensors.hpp"
#include "train/learner.hpp"
#include "train/tasks/translation/task.hpp"

namespace {

using namespace heed;
using namespace heed::model;
using namespace heed::test;

struct Trainable {
  nn::Parameters<float> parameters;
  Transformer model;

  Trainable(const ModelConfig& config, const WeightMap& weights) : model(parameters, config) {
    for (const auto& [name, parameter] : parameters) {
      parameter.value().assign(
          Tensor<float, nn::Element>::from(values_of(weights.at(name)), parameter.axis<nn::Element>()));
    }
  }
  explicit Trainable(const ModelConfig& config) : Trainable(config, noisy_weights(config)) {}

  void backward(std::span<const TokenPair> pairs, float scale) const {
    const PairBatch batch = pad(pairs);
    model.output().backward_loss(teacher_forced(model, batch), batch.next, 0.1F, scale);
  }
};

Tensor<float, Batch, Target, Vocab> logits_of(const Transformer& model, std::span<const TokenPair> pairs) {
  return model.output()(teacher_forced(model, pad(pairs))).value();
}

/// The logits of the first `length` positions of one row.
std::vector<float> row_of(const Tensor<float, Batch, Target, Vocab>& logits, Index row, Index length) {
  return slice<Target>(logits.at<Batch>(row), 0, length).to_vector();
}

std::vector<Tokens> unpadded(const Tensor<float, Batch, Seq>& padded) {
  std::vector<Tokens> rows;
  for (const auto& row : unbind<Batch>(cast<Token>(padded))) std::erase(rows.emplace_back(row.to_vector()), -1);
  return rows;
}

}  // namespace

TEST_CASE("the model matches PyTorch in logits, gradients and ten Adam steps") {
  const NormPlacement norm = GENERATE(NormPlacement::pre, NormPlacement::post);
  const char* path = norm == NormPlacement::pre ? "model/data/pytorch-pre-norm.safetensors"
                                                : "model/data/pytorch-post-norm.safetensors";
  const TensorFile file(path);
  const WeightMap stored = as_weights(read_safetensors(path).tensors);
  const std::vector<Tokens> sources = unpadded(file.get<float, Batch, Seq>("source"));
  const std::vector<Tokens> targets = unpadded(file.get<float, Batch, Seq>("target"));
  std::vector<TokenPair> pairs;
  float tokens = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    pairs.push_back({sources[i], targets[i], i});
    tokens += static_cast<float>(targets[i].size());
  }

  for (const KernelSet& set : kernel_sets()) {
    CAPTURE(path, set.name);
    const detail::DeviceScope kernels(&set.device);
    const Trainable trainable(small_config(norm), stored);
    const auto logits = logits_of(trainable.model, pairs);
    const auto expected = file.get<float, Batch, Target, Vocab>("logits");
    for (Index row = 0; row < std::ssize(pairs); ++row) {
      CHECK(gap(row_of(logits, row, std::ssize(targets[row])), row_of(expected, row, std::ssize(targets[row]))) < 1e-5);
    }
    trainable.backward(pairs, 1 / tokens);
    for (const auto& [name, parameter] : trainable.parameters) {
      INFO(name);
      CHECK(gap(parameter.grad().to_vector(), values_of(stored.at("grad." + name))) < 1e-5);
    }
  }

  const Runtime runtime({.threads = 2});
  Learner learner(make_translation_objective, small_config(norm), {.dropout = 0, .weight_decay = 0.1F}, runtime);
  learner.set_weights(stored);
  std::vector<double> losses;
  for (int step = 1; step <= 10; ++step) learner.update(examples_of(pairs), step, 0.01);
  for (const UpdateResult& result : learner.results()) losses.push_back(result.loss / tokens);
  CHECK(gap(losses, values_of(stored.at("losses"))) < 1e-5);
}

TEST_CASE("the Transformer keeps the properties that hand-written ones lose") {
  const ModelConfig config = GENERATE(from_range(varied_configs()));
  const Runtime runtime({.threads = 1});
  const Trainable trainable(config);
  const Transformer& model = trainable.model;
  const Sentences sentences(5);
  const auto together = logits_of(model, sentences.pairs);

  SECTION("padding changes no output") {
    for (Index row = 0; row < 5; ++row) {
      const auto alone = logits_of(model, std::span(sentences.pairs).subspan(row, 1));
      CHECK(gap(row_of(together, row, alone.size<Target>()), alone.to_vector()) < 1e-5);
    }
  }

  SECTION("a target token changes the later positions, and no other") {
    const Tokens source{4, 5, 6};
    const auto logits_for = [&](const Tokens& target) {
      return logits_of(model, std::array{TokenPair{source, target}});
    };
    const auto before = logits_for({1, 2, 3, 4, 5});
    const auto after = logits_for({1, 2, 9, 4, 5});
    CHECK(row_of(before, 0, 3) == row_of(after, 0, 3));
    CHECK(gap(row_of(before, 0, 4), row_of(after, 0, 4)) > 1e-3);
  }

  SECTION("cross-attention takes its keys and its values from the encoder") {
    const auto record_for = [&](const Tokens& source) {
      PairProbes probes;
      auto& record = probes.decoder[0].cross_attention.record.emplace();
      record.with_values = true;
      const Tokens target{1, 2};
      teacher_forced(model, pad(std::array{TokenPair{source, target}}), nullptr, &probes);
      return record;
    };
    // The first layer's queries are the same for both.
    const auto one = record_for({4, 5, 6});
    const auto other = record_for({7, 8, 9});
    CHECK(one.weights->shape() == std::array<Index, 4>{1, 3, 2, 3});
    CHECK(gap(one.weights->to_vector(), other.weights->to_vector()) > 1e-3);
    CHECK(gap(one.values->to_vector(), other.values->to_vector()) > 1e-3);
  }

  SECTION("the parameters are those that the config lists, and each gets a gradient") {
    trainable.backward(sentences.pairs, 1);
    const std::vector<ParameterShape> shapes = summarize(config).parameters;
    CHECK(std::distance(trainable.parameters.begin(), trainable.parameters.end()) == std::ssize(shapes));
    for (const auto& [name, shape, multiplies, is_linear] : shapes) {
      INFO(name);
      CHECK(max<nn::Element>(abs(trainable.parameters.at(name).grad())).item() > 1e-4);
    }
  }

  SECTION("a saved and reloaded model gives the same logits") {
    const Scratch scratch;
    write_safetensors(scratch / "model.safetensors", noisy_weights(config));
    ThreadPool pool(2);
    StoredModel stored;
    stored.config = config;
    stored.weights = as_weights(read_safetensors(scratch / "model.safetensors").tensors);
    PreparedWeights loaded(stored, Precision::float32, pool);
    CHECK(logits_of(Transformer(loaded, config), sentences.pairs).to_vector() == together.to_vector());
  }

  SECTION("cached decoding equals uncached, in steps of any length") {
    const detail::DeviceScope each(GENERATE(&kernel_sets().front().device, &kernel_sets().back().device));
    const PairBatch batch = pad(sentences.pairs);
    const auto memory = model.encode(batch.source.tokens, {.mask = batch.source.mask});
    Cache cache;
    for (Index first = 0, length = batch.previous.size<Target>(); first < length; first = cache.length()) {
      const Index last = std::min(length, first == 2 ? 5 : first + 1);
      const auto logits =
          model.output()(model.decode(slice<Target>(batch.previous, first, last), memory, {.cache = &cache}));
      CHECK(gap(logits.value().to_vector(), slice<Target>(together, first, last).to_vector()) < 1e-5);
    }
  }
}
