#include <heed/nn.hpp>

#include "close.hpp"
#include "gradient_check.hpp"

namespace {

using namespace heed;
using namespace heed::axes;
using test::gap;

template <class T>
Tensor<T, Batch, Seq, Model> input(std::uint64_t seed = 1) {
  return Tensor<T, Batch, Seq, Model>::from(test::noise<T>(30, seed), Batch(2), Seq(3), Model(5));
}

template <class T>
void disturb(const nn::Parameters<T>& parameters) {
  for (const auto& [name, parameter] : parameters) {
    const nn::Element count(parameter.size());
    parameter.value().assign(Tensor<T, nn::Element>::from(test::noise<T>(count.size(), name.size()), count));
  }
}

}  // namespace

TEST_CASE("a linear layer starts Xavier-uniform with zero bias, by its seed and name") {
  nn::Parameters parameters;
  const nn::Linear<Model, Hidden> layer(parameters / "up", Model(100), Hidden(200));
  const auto weight = layer.weight().value();
  const float bound = std::sqrt(6.0F / 300);
  CHECK(max<nn::OutFeatures, nn::InFeatures>(abs(weight)).item() == Approx(bound).epsilon(0.001));
  CHECK(mean<nn::OutFeatures, nn::InFeatures>(weight * weight).item() == Approx(bound * bound / 3).epsilon(0.03));
  CHECK(parameters.at("up.bias").value().to_vector() == std::vector<float>(200));

  const auto weight_of = [](std::uint64_t seed, const char* name) {
    nn::Parameters others(seed);
    return nn::Linear(others / name, Model(100), Hidden(200)).weight().value().to_vector();
  };
  CHECK(weight_of(1, "up") == weight.to_vector());
  CHECK(weight_of(2, "up") != weight.to_vector());
  CHECK(weight_of(1, "down") != weight.to_vector());
  CHECK_THROWS_WITH(nn::Linear(parameters / "up", Model(1), Hidden(1)), ContainsSubstring("'up.weight' already"));
}

TEST_CASE("a linear layer may be square, and takes strided input") {
  nn::Parameters parameters;
  const nn::Linear<Model, Model> layer(parameters, Model(5), Model(5));
  disturb(parameters);
  const auto x = rearrange<"batch seq model -> seq batch model">(input<float>());
  const auto expected = einsum<"seq batch in_features, out_features in_features -> seq batch out_features">(
                            rename<"model -> in_features">(x), layer.weight().value()) +
                        rename<"element -> out_features">(parameters.at("bias").value());
  CHECK(gap(layer(x).value().to_vector(), expected.to_vector()) < 1e-6);
}

TEMPLATE_TEST_CASE("the layers' gradients match finite differences", "", float, double) {
  using T = TestType;
  nn::Parameters<T> parameters;
  const nn::Linear<Model, Model, T> linear(parameters / "linear", Model(5), Model(5));
  const nn::LayerNorm<Model, T> norm(parameters / "norm", Model(5));
  const nn::LayerNorm<Model, T> rms(parameters / "rms", Model(5), nn::NormKind::rms);
  const nn::Embedding<Vocab, Model, T> embedding(parameters / "table", Vocab(4), Model(5));
  disturb(parameters);
  const Var x(input<T>());
  const auto tokens = Tensor<int, Batch, Seq>::from({0, 3, 3, 1, 0, 3}, Batch(2), Seq(3));

  // Using x twice makes one of the two uses add to a gradient that is there already.
  CHECK(gradient_error([&](const auto&...) { return linear(x) * linear(x); }, x, parameters.at("linear.weight"),
                       parameters.at("linear.bias")) < 1);
  CHECK(gradient_error([&](const auto&...) { return norm(x) + rms(x); }, x, parameters.at("norm.weight"),
                       parameters.at("norm.bias"), parameters.at("rms.weight")) < 1);
  CHECK(gradient_error([&](const auto&...) { return embedding(tokens); }, parameters.at("table.weight")) < 1);
  for (const auto function :
       {nn::Activation::relu, nn::Activation::swish, nn::Activation::gelu, nn::Activation::gelu_tanh}) {
    CHECK(gradient_error([&](const auto&) { return nn::activate(function, x) + nn::activate(function, x); }, x) < 1);
  }
  const auto dropped = [](const auto& a, const auto& b) {
    nn::Dropout dropout(0.4F, 7);
    return dropout.add(a, dropout(a) * b);
  };
  CHECK(gradient_error(dropped, x, Var(input<T>(2))) < 1);
}

TEST_CASE("dropout drops at its rate, anew on each call, and by each example's own seed") {
  using Ones = Tensor<float, Batch, Seq>;
  const std::vector<std::uint64_t> seeds{11, 22};
  nn::Dropout dropout(0.25F, seeds);
  const auto ones = Ones::full(1, Batch(2), Seq(20'000));
  const auto first = dropout(ones).value();
  const auto second = dropout(ones).value();
  CHECK(mean<Batch, Seq>(first).item() == Approx(1).margin(0.015));
  CHECK(mean<Batch, Seq>(cast<float>(first == 0)).item() == Approx(0.25).margin(0.01));
  CHECK(mean<Batch, Seq>(cast<float>(first == 0 && second == 0)).item() == Approx(0.0625).margin(0.005));

  nn::Dropout alone(0.25F, 22);
  CHECK(alone(Ones::full(1, Batch(1), Seq(50))).value().to_vector() ==
        slice<Seq>(first.at<Batch>(1), 0, 50).to_vector());
  CHECK(nn::Dropout()(ones).value().to_vector() == ones.to_vector());
  CHECK_THROWS_AS(dropout(Ones(Batch(3), Seq(1))), ShapeError);
  CHECK_THROWS_AS(nn::Dropout(1, 1), UsageError);
}

TEST_CASE("the output layer's fused steps equal the plain ones") {
  nn::Parameters<double> parameters;
  const Vocab classes(1300);
  const nn::OutputLayer<Model, Vocab, double> layer(parameters, Model(5), classes);
  disturb(parameters);
  const Var x(input<double>());
  const auto targets = Tensor<int, Batch, Seq>::from({0, 1299, 600, 511, 512, -1}, Batch(2), Seq(3));
  const auto hit = cast<double>(repeat<"batch seq -> batch seq vocab">(targets, classes) == arange(classes));
  const auto logs = log(softmax<Vocab>(layer(x)));

  CHECK(gap(layer.log_probabilities(x).to_vector(), logs.value().to_vector()) < 1e-12);
  CHECK(gap(layer.log_probability(x, targets).to_vector(), sum<Vocab>(logs.value() * hit).to_vector()) < 1e-12);
  const auto best = layer.likeliest(x, nn::Rank(3));
  std::vector<double> last = logs.value().at<Batch, Seq>(1, 2).to_vector();
  CHECK(last[best.classes.at<Batch, Seq, nn::Rank>(1, 2, 0).item()] == *std::ranges::max_element(last));
  std::ranges::sort(last, std::greater());
  CHECK(gap(best.log_probabilities.at<Batch, Seq>(1, 2).to_vector(), std::span(last).first(3)) < 1e-12);

  const auto loss = -sum<Batch, Seq, Vocab>(logs * (0.9 * hit + 0.1 / 1300) * cast<double>(targets >= 0));
  (loss * 0.5).backward();
  const std::array plain{x.grad().to_vector(), parameters.at("weight").grad().to_vector(),
                         parameters.at("bias").grad().to_vector()};
  x.zero_grad();
  parameters.zero_grad();
  CHECK(layer.backward_loss(x * 1.0, targets, 0.1, 0.5) == Approx(loss.item()).epsilon(1e-12));
  CHECK(gap(x.grad().to_vector(), plain[0]) < 1e-12);
  CHECK(gap(parameters.at("weight").grad().to_vector(), plain[1]) < 1e-12);
  CHECK(gap(parameters.at("bias").grad().to_vector(), plain[2]) < 1e-12);
  CHECK_THROWS_WITH(layer.backward_loss(x, targets + 1), ContainsSubstring("no position 1300"));
}

TEST_CASE("R-Drop draws each half of a batch towards the other's probabilities") {
  nn::Parameters<double> parameters;
  const nn::OutputLayer<Model, Vocab, double> layer(parameters, Model(5), Vocab(30));
  disturb(parameters);
  const Var x(input<double>());
  const auto targets = Tensor<int, Batch, Seq>::from({4, -1, 29, 4, -1, 29}, Batch(2), Seq(3));
  const auto other = select<Batch>(softmax<Vocab>(layer(x).value()), Tensor<int, Batch>::from({1, 0}, Batch(2)));
  const auto loss = nn::definition::cross_entropy<Vocab>(layer(x), targets, 0.1);
  const auto tie = -sum(log_softmax<Vocab>(layer(x)) * other * cast<double>(targets >= 0));
  (0.5 * (loss + 3.0 * tie)).backward();
  const std::array plain{x.grad().to_vector(), parameters.at("weight").grad().to_vector()};
  x.zero_grad();
  parameters.zero_grad();
  CHECK(layer.backward_loss(x * 1.0, targets, 0.1, 0.5, 3) == Approx(loss.item()).epsilon(1e-12));
  CHECK(gap(x.grad().to_vector(), plain[0]) < 1e-12);
  CHECK(gap(parameters.at("weight").grad().to_vector(), plain[1]) < 1e-12);
  const auto unequal = Tensor<int, Batch, Seq>::from({4, -1, 29, 4, 0, 29}, Batch(2), Seq(3));
  CHECK_THROWS_WITH(layer.backward_loss(x, unequal, 0, 1, 3), ContainsSubstring("must repeat the targets"));
}
