// A matrix in a packed format is an ordinary tensor to the program.
#include <heed/nn.hpp>

#include "close.hpp"
#include "device/devices.hpp"
#include "tensor/common.hpp"

namespace heed::test {
namespace {

/// Gives every layer the same stored matrix, as a constant.
struct OneMatrix final : detail::WeightSource<float> {
  std::shared_ptr<detail::Storage> storage;
  explicit OneMatrix(std::shared_ptr<detail::Storage> matrix) : storage(std::move(matrix)) {}
  detail::Weight<float> make(const detail::ParameterRequest& request) override {
    return {{{storage, detail::row_major(request.sizes)}}};
  }
};

}  // namespace

TEST_CASE("packed weights can be read, looked up, differentiated through and changed") {
  const Runtime runtime({.threads = 2, .device = GENERATE("cpu", "checked")});
  const Precision precision = GENERATE(Precision::float32, Precision::int8);
  const double tolerance = precision == Precision::int8 ? 0.2 : 1e-5;
  const Vocab vocab(70);
  const Model width(33);
  const Floats values = noise(vocab.size() * width.size(), 1);
  const auto plain = Tensor<float, Vocab, Model>::from(values, vocab, width);
  Arena arena;
  OneMatrix source(packed_storage(values.data(), vocab.size(), width.size(), precision, arena, {.outliers = {3}}));
  const nn::Embedding<Vocab, Model> embedding(source, vocab, width);
  const nn::OutputLayer<Model, Vocab> output(source, embedding);

  const auto tokens = Tensor<int, Seq>::from({69, 0, 5}, Seq(3));
  CHECK(gap(embedding(tokens).value().to_vector(), select<Vocab>(plain, tokens).to_vector()) < tolerance / 10);
  CHECK_THROWS_WITH(embedding(tokens + 1).value().to_vector(), ContainsSubstring("no position 70"));

  const Var x(Generator(2).uniform(Seq(3), width));
  const auto gradient_of = [&](const auto& run) {
    x.zero_grad();
    run();
    return x.grad().to_vector();
  };
  const auto logits = [&] { return einsum<"seq model, vocab model -> seq vocab">(x, plain); };
  const Floats expected = gradient_of([&] { nn::definition::cross_entropy<Vocab>(logits(), tokens).backward(); });
  CHECK(gap(gradient_of([&] { nn::definition::cross_entropy<Vocab>(output(x), tokens).backward(); }), expected) <
        tolerance);
  CHECK(gap(gradient_of([&] { output.backward_loss(x, tokens); }), expected) < tolerance);

  auto weight = embedding.weight().value();
  CHECK(gap(weight.to_vector(), values) < tolerance / 10);
  CHECK(gap(sum<Model>(weight).to_vector(), sum<Model>(plain).to_vector()) < tolerance);
  weight.at<Vocab>(5).fill(0);
  CHECK(max(abs(embedding(tokens).at<Seq>(2))).item() == 0);
  CHECK(max(abs(output(x).at<Vocab>(5))).item() == 0);
}

TEST_CASE("frozen weights keep 16 bits exactly or are rounded to 8, and gradients pass through them") {
  const Runtime runtime({.threads = 2, .device = GENERATE("cpu", "checked")});
  // Numbers that bfloat16 holds, that just float16 does, that neither does, and the same in 8 bits.
  const auto [steps, precision, is_packed] = GENERATE(table<float, Precision, bool>({{128, Precision::float32, true},
                                                                                     {1024, Precision::float32, true},
                                                                                     {1e6F, Precision::float32, false},
                                                                                     {1e6F, Precision::int8, true}}));
  const Hidden out(70);
  const Model in(45);
  Floats values = noise(out.size() * in.size(), 1);
  for (float& value : values) value = std::round(value * steps) / steps;
  values[0] = 0x1p-20F;  // subnormal in float16
  OneMatrix source(frozen_storage(values.data(), out.size(), in.size(), precision));
  CHECK((source.storage->packed() != nullptr) == is_packed);
  const nn::Linear<Model, Hidden> layer(source, in, out, nn::Bias::none);
  const bool rounds = precision == Precision::int8;

  const Var x(Generator(2).uniform(Seq(3), in)), twin(x.value().clone());
  const auto y = layer(x);
  const auto expected =
      einsum<"seq model, hidden model -> seq hidden">(twin, Tensor<float, Hidden, Model>::from(values, out, in));
  sum(y).backward();
  sum(expected).backward();
  CHECK(gap(y.value().to_vector(), expected.value().to_vector()) < (rounds ? 0.05 : 1e-5));
  CHECK(gap(x.grad().to_vector(), twin.grad().to_vector()) < (rounds ? 0.08 : 1e-5));
  CHECK(gap(layer.weight().value().to_vector(), values) <= (rounds ? 0.004 : 0));
}

}  // namespace heed::test
