// Trains a small vision Transformer (Dosovitskiy et al. 2021) to tell which of four figures a noisy image shows. The
// images are synthetic, and each step draws new ones.
#include <iostream>

#include <heed/models.hpp>
#include <heed/optim.hpp>

using namespace heed;
using namespace heed::axes;

using Height = Axis<"height", 12>;
using Width = Axis<"width", 12>;
using Dy = Axis<"dy", 3>;
using Dx = Axis<"dx", 3>;
using Class = Axis<"class", 4>;
using Images = Tensor<float, Batch, Height, Width>;

/// A bar, a pole, a diagonal or a ring, at any place.
auto draw(Generator& generator, Batch batch) {
  const auto labels = generator.integers(0, Class{}.size(), batch);
  const Images noise = generator.normal(batch, Height{}, Width{}) * 0.15, zero(batch, Height{}, Width{});
  const auto y = zero + arange(Height{}) - generator.integers(2, 10, batch);
  const auto x = zero + arange(Width{}) - generator.integers(2, 10, batch);
  const auto radius = maximum(abs(x), abs(y));
  const auto figures = stack<Class>(y == 0, x == 0, x == y, radius == 2) && radius <= 2;
  return std::pair(Images(noise + gather<Class>(figures, labels)), labels);
}

struct VisionTransformer {
  static constexpr Model width{32};
  static constexpr Index patches = 16;

  nn::Scope<> scope;
  nn::EinMix<"batch height=(row dy) width=(column dx) -> batch (row column) model", "model dy dx", "model"> embed{
      scope / "patches", width, Dy{}, Dx{}};
  Var<float, Model> class_token = scope.parameter("class_token", nn::init::normal(0.02), width);
  models::Stack<Seq> encoder{scope / "encoder",
                             {.layers = 2,
                              .width = width.size(),
                              .feed_forward = 64,
                              .heads = 4,
                              .positions = models::Positions::learned,
                              .max_positions = patches + 1,
                              .scale_embeddings = false},
                             models::Direction::bidirectional};
  nn::Linear<Model, Class> head{scope / "head", width, Class{}};

  auto operator()(const Images& images) const {
    const auto first = repeat<"model -> batch model">(class_token, images.axis<Batch>());
    const auto [tokens, shapes] = pack<"batch * model", Seq>(first, embed(images));
    return head(at<Seq>(encoder(tokens), 0));
  }
};

int main() {
  constexpr Index steps = 600;
  Generator generator(1);
  nn::Parameters parameters;
  const VisionTransformer model{parameters};
  optim::AdamW optimizer(parameters);
  const optim::Schedule schedule{optim::Decay::cosine, 5e-3, steps / 10, steps};

  for (Index step = 1; step <= steps; ++step) {
    const auto [images, labels] = draw(generator, Batch{32});
    const auto loss = -mean(gather<Class>(log_softmax<Class>(model(images)), labels));
    parameters.zero_grad();
    loss.backward();
    optimizer.step(schedule.rate(step));
    if (step % 100 == 0) std::cout << "step " << step << " loss " << loss.item() << '\n';
  }

  const NoGrad no_grad;
  const auto [images, labels] = draw(generator, Batch{1000});
  const Index right = sum(argmax<Class>(model(images)) == labels).item();
  std::cout << right << " of 1000 unseen images are classified right\n";
  return right >= 900 ? 0 : 1;
}
