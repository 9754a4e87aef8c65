// Trains a network with one hidden layer to tell the points inside a circle from those outside. The data is synthetic.
#include <iostream>

#include <heed/nn.hpp>

using namespace heed;

using Point = Axis<"point">;
using Xy = Axis<"xy", 2>;
using Hidden = Axis<"hidden", 16>;
using Class = Axis<"class", 2>;

int main() {
  Generator generator(1);
  const auto draw = [&](Point count) {
    const auto points = generator.uniform(count, Xy{}) * 2 - 1;
    return std::pair(points, cast<Index>(sum<Xy>(points * points) < 0.6));
  };
  const auto [points, labels] = draw(Point{512});

  nn::Parameters parameters;
  const nn::Linear<Xy, Hidden> up(parameters / "up", {}, {});
  const nn::Linear<Hidden, Class> down(parameters / "down", {}, {});
  const auto network = [&](const auto& x) { return down(relu(up(x))); };

  for (int step = 0; step < 1000; ++step) {
    const auto loss = nn::cross_entropy<Class>(network(points), labels);
    parameters.zero_grad();
    loss.backward();
    for (const auto& [name, weight] : parameters) weight.value().assign(weight.value() - 0.5 * weight.grad());
  }

  const NoGrad no_grad;
  const auto [unseen, answers] = draw(Point{1000});
  const auto right = sum(argmax<Class>(network(unseen)) == answers).item();
  std::cout << right << " of 1000 unseen points are classified right\n";
  return right >= 950 ? 0 : 1;
}
