// The losses of fine-tuning, and the split of labelled texts.
#include <bit>
#include <map>
#include <set>

#include "catch.hpp"
#include "close.hpp"
#include "store/fixtures.hpp"
#include "train/learner.hpp"
#include "train/tasks/encoder/split.hpp"
#include "train/tasks/tasks.hpp"

namespace heed::test {
namespace {

Examples examples_with(const std::vector<Tokens>& sequences) {
  Examples examples;
  for (const Tokens& sequence : sequences) {
    if (examples.lengths.size() % 3 == 0) examples.ids.push_back(examples.ids.size());
    examples.lengths.push_back(sequence.size());
    examples.tokens.insert(examples.tokens.end(), sequence.begin(), sequence.end());
  }
  return examples;
}

/// A model with random weights, and its mean loss and gradient.
struct RandomObjective {
  RandomObjective(const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime)
      : objective(every_task.make_objective({config, settings, runtime, parameters})) {
    for (const auto& [name, values] : parameters) parameters.initialize(name, nn::init::normal(0.4));
  }

  double loss(const Examples& examples) {
    parameters.zero_grad();
    const SummedLoss summed = objective->backward(examples, 1);
    return summed.sum.item() / static_cast<double>(summed.target_tokens);
  }

  std::vector<float> gradient() const {
    std::vector<float> all;
    for (const auto& [name, values] : parameters) std::ranges::copy(values.grad().to_vector(), std::back_inserter(all));
    return all;
  }

  void move(std::span<const float> direction, float step) const {
    for (const auto& [name, values] : parameters) {
      const nn::Element count(values.size());
      values.value().assign(values.value() +
                            step * Tensor<float, nn::Element>::from(direction.first(count.size()), count));
      direction = direction.subspan(count.size());
    }
  }

  nn::Parameters<float> parameters;
  std::unique_ptr<Objective> objective;
};

}  // namespace

TEST_CASE(
    "each loss of an encoder has the gradient that finite differences give, on any device and number of threads") {
  const Tokens a{2, 7, 9, 3}, b{2, 11, 3}, c{2, 5, 6, 8, 3}, a_types{0, 0, 1, 1}, b_types{0, 0, 0};
  const auto bits = [](float value) { return Tokens{std::bit_cast<Token>(value)}; };
  const auto [head, scores, classes, sequences] =
      GENERATE_COPY(table<EncoderHead, ClassScores, int, std::vector<Tokens>>(
          {{EncoderHead::text_class, ClassScores::softmax, 3, {a, a_types, {2}, b, b_types, {0}}},
           {EncoderHead::text_class, ClassScores::sigmoid, 3, {a, a_types, {0, 2}, b, b_types, {}}},
           {EncoderHead::text_class, ClassScores::raw, 1, {a, a_types, bits(1.5F), b, b_types, bits(-0.5F)}},
           {EncoderHead::token_classes, ClassScores::softmax, 3, {a, a_types, {-1, 1, 2, -1}, b, b_types, {-1, 0, -1}}},
           {EncoderHead::none, ClassScores::softmax, 0, {a, b, {0, 0}, b, c, {0, 1}, c, b, {0, 0}}}}));
  ModelConfig config = open_model(fixture("architectures/bert-bare")).config;
  config.head = head;
  config.class_scores = scores;
  config.classes = classes;
  const Examples examples = examples_with(sequences);
  const auto computed = [&](const RuntimeOptions& options) {
    const Runtime runtime(options);
    RandomObjective model(config, {}, runtime);
    model.loss(examples);
    return model.gradient();
  };
  const std::vector<float> gradient = computed({.threads = 2});
  CHECK(gap(computed({.threads = 1, .device = "checked"}), gradient) < 1e-4);

  const Runtime runtime({.threads = 1});
  RandomObjective model(config, {}, runtime);
  // Along the gradient, the slope is its length.
  const double length = std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0));
  const auto step = static_cast<float>(0.003 / length);
  model.move(gradient, step);
  const double above = model.loss(examples);
  model.move(gradient, -2 * step);
  CHECK((above - model.loss(examples)) / 0.006 == Approx(length).epsilon(0.01));
}

TEST_CASE("conversations that are packed anew, with their system prompt shared, give the windows' loss and gradient") {
  const ModelConfig config =
      open_model(fixture(GENERATE(as<std::string>(), "architectures/qwen3", "architectures/gpt2"))).config;
  const Runtime runtime({.threads = 1, .device = GENERATE("cpu", "checked")});
  const auto window = [](Token question, Token answer) {
    return std::vector<Tokens>{{1, 2, 3, question, answer, 9, 0, 0}, {-1, -1, -1, -1, answer, 9, -1, -1}, Tokens(8, 1)};
  };
  std::vector<Tokens> sequences;
  for (const auto& each : {window(4, 5), window(6, 7), window(6, 8)})
    sequences.insert(sequences.end(), each.begin(), each.end());
  RandomObjective padded(config, {.dropout = 0}, runtime),
      packed(config, {.dropout = 0, .repacks_documents = true}, runtime);
  CHECK(packed.loss(examples_with(sequences)) == Approx(padded.loss(examples_with(sequences))));
  CHECK(gap(packed.gradient(), padded.gradient()) < 1e-4);
}

TEST_CASE("the held-out rows keep the classes' shares, and have no copy in training") {
  LabelledTexts all;
  for (int i = 0; i < 400; ++i)
    all.texts.push_back({"here", "text " + std::to_string(i), {}, {i % 4 == 0 ? "rare" : "common"}});
  for (int i = 0; i < 400; i += 2) all.texts.push_back({"here", "TEXT  " + std::to_string(i), {}, all.texts[i].labels});
  all.texts.push_back({"here", "alone", {}, {"single"}});
  const LabelledSplit split = held_out(all, 40, 1);
  std::map<std::string, int> counts;
  std::set<std::string> held;
  for (const LabelledText& text : split.validation.texts) {
    ++counts[text.labels[0]];
    held.insert(label_key(text.text));
  }
  CHECK(counts == std::map<std::string, int>{{"common", 30}, {"rare", 10}});
  CHECK(std::ranges::none_of(split.training.texts,
                             [&](const LabelledText& text) { return held.contains(label_key(text.text)); }));
  CHECK(split.training.texts.size() + 40 + split.copies == all.texts.size());
  CHECK(given_split(split.training, all).validation.texts.size() == 40 + split.copies);
}

}  // namespace heed::test
