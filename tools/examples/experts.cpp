// A mixture of experts learns a synthetic function that has two regimes. Each point goes to its best two of four.
#include <iostream>

#include <heed/nn.hpp>
#include <heed/optim.hpp>

using namespace heed;
using namespace heed::axes;

using Expert = Axis<"expert">;
using Points = Var<float, Batch, Model>;
constexpr Model plane{2};
constexpr Expert experts{4};

struct Mixture {
  nn::Linear<Model, Expert> router;
  std::vector<nn::Linear<Model, Model>> maps;

  explicit Mixture(const nn::Scope<>& scope) : router(scope / "router", plane, experts) {
    for (Index i = 0; i < experts.size(); ++i) maps.emplace_back(scope / std::to_string(i), plane, plane);
  }

  Points operator()(const Points& x) const {
    const auto scores = router(x);
    const auto chosen = scores >= min<Expert>(top_k<Expert>(scores, 2).values);
    const auto gates = softmax<Expert>(where(chosen, scores, -INFINITY));
    Points y = x * 0;
    for (Index i = 0; i < experts.size(); ++i) {
      const auto rows = rename<"batch -> row">(nonzero(at<Expert>(chosen, i)));
      y = scatter_add<Batch>(y, rows, maps[i](select<Batch>(x, rows)) * select<Batch>(at<Expert>(gates, i), rows));
    }
    return y;
  }
};

int main() {
  const auto x = Generator(1).normal(Batch{256}, plane);
  const auto target = where(at<Model>(x, 0) > 0, x * 2, -x);
  nn::Parameters parameters;
  const Mixture mixture(parameters);
  optim::AdamW optimizer(parameters, {.learning_rate = 0.05});
  float error = 0;
  for (int step = 0; step < 300; ++step) {
    const auto loss = nn::mean_squared_error(mixture(Points::constant(x)), target);
    loss.backward();
    optimizer.step();
    error = loss.item();
  }
  std::cout << "mean squared error " << error << '\n';
  return error < 0.1 ? 0 : 1;
}
