// data/optimizers.safetensors and muon.safetensors come from tools/reference/optimizers_and_decoder.py.
#include <heed/nn.hpp>
#include <heed/optim.hpp>
#include <heed/runtime.hpp>
#include <heed/safetensors.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "scratch.hpp"

namespace {

using namespace heed;
using namespace heed::axes;
using nn::InFeatures, nn::OutFeatures;
using test::gap;

struct Fit {
  TensorFile file{"nn/data/optimizers.safetensors"};
  nn::Parameters<float> parameters;
  nn::Linear<Model, Hidden> layer{parameters, Model(3), Hidden(4)};

  Fit() { file.load(parameters.state_dict()); }

  void train(auto& optimizer, int steps) const {
    for (int step = 0; step < steps; ++step) {
      const auto error = layer(file.get<float, Batch, Model>("x")) - file.get<float, Batch, Hidden>("y");
      mean(error * error).backward();
      optim::clip_grad_norm(parameters, 2);
      optimizer.step();
    }
  }

  std::vector<float> values(const char* name = "weight") const { return parameters.at(name).value().to_vector(); }

  void expect(const std::string& name) const {
    INFO(name);
    CHECK(gap(values(), file.get<float, OutFeatures, InFeatures>(name + ".weight").to_vector()) < 1e-5);
    CHECK(gap(values("bias"), file.get<float, OutFeatures>(name + ".bias").to_vector()) < 1e-5);
  }
};

const std::vector<optim::ParameterGroup> groups{{.selects = optim::is_vector, .weight_decay = 0, .rate_scale = 2}};
const optim::AdamWOptions adamw{
    .learning_rate = 0.05, .beta1 = 0.8, .beta2 = 0.9, .weight_decay = 0.3, .groups = groups};

}  // namespace

TEST_CASE("AdamW, SGD, their groups and clipping match PyTorch") {
  std::optional<Runtime> runtime;
  if (GENERATE(false, true)) runtime.emplace(RuntimeOptions{.threads = 2});
  const Fit fit;
  optim::AdamW optimizer(fit.parameters, adamw);
  fit.train(optimizer, 6);
  fit.expect("adamw");
  for (const std::string name : {"sgd", "momentum", "nesterov"}) {
    const Fit other;
    optim::SGD sgd(other.parameters, {0.05, name == "sgd" ? 0 : 0.7, name == "nesterov", 0.3, groups});
    other.train(sgd, 6);
    other.expect(name);
  }
}

TEST_CASE("Muon matches PyTorch's, which orthogonalises in bfloat16, and leaves vectors to AdamW") {
  const TensorFile file("nn/data/muon.safetensors");
  for (const std::string name : {"tall", "wide"}) {
    const auto expected = file.get<float, OutFeatures, InFeatures>(name);
    nn::Parameters parameters;
    const nn::Scope<> scope(parameters);
    const auto weight =
        scope.parameter("weight", nn::init::constant(1), expected.axis<OutFeatures>(), expected.axis<InFeatures>());
    const auto bias = scope.parameter("bias", Model(1));
    optim::Muon muon(
        parameters,
        {.learning_rate = 1, .momentum = 0.8, .weight_decay = 0.2, .adamw = {.learning_rate = 0.1, .weight_decay = 0}});
    for (const auto& gradient : unbind<Batch>(file.get<float, Batch, OutFeatures, InFeatures>(name + ".gradients"))) {
      (sum(weight * gradient) + sum(bias)).backward();
      muon.step(0.5);
    }
    CHECK(gap(weight.value().to_vector(), expected.to_vector()) < 0.03);
    CHECK(sum(bias).item() == Approx(-3 * 0.05));
  }
}

TEST_CASE("saved parameters and optimizers go on to the same bytes") {
  const test::Scratch scratch;
  const auto check = [&](const auto& make) {
    const Fit whole;
    auto optimizer = make(whole.parameters);
    whole.train(optimizer, 3);
    save(scratch / "state", whole.parameters, optimizer);
    whole.train(optimizer, 3);

    const Fit resumed;
    auto fresh = make(resumed.parameters);
    load(scratch / "state", resumed.parameters, fresh);
    resumed.train(fresh, 3);
    CHECK(resumed.values() == whole.values());
    CHECK_NOTHROW(load(scratch / "state", resumed.parameters));
  };
  check([](const auto& parameters) { return optim::AdamW(parameters, adamw); });
  check([](const auto& parameters) { return optim::Muon(parameters); });
  check([](const auto& parameters) { return optim::SGD(parameters, {.learning_rate = 0.1, .momentum = 0.5}); });
}

TEST_CASE("parameters keep their axes, and load into no other shape") {
  const test::Scratch scratch;
  const Fit fit;
  CHECK(fit.parameters.get<OutFeatures, InFeatures>("weight").shape() == std::array<Index, 2>{4, 3});
  CHECK(fit.parameters.info("weight").axes == std::vector<std::string>{"out_features", "in_features"});
  CHECK_THROWS_WITH((fit.parameters.get<InFeatures, OutFeatures>("weight")),
                    ContainsSubstring("out_features in_features"));
  CHECK_THROWS_AS((fit.parameters.get<Axis<"out_features", 5>>("bias")), ShapeError);
  save(scratch / "fit", fit.parameters);

  const auto refusal = [&](const char* cause, const auto& build) {
    nn::Parameters other;
    build(nn::Scope<>(other));
    CHECK_THROWS_WITH(load(scratch / "fit", other), ContainsSubstring(cause) && ContainsSubstring("fit: "));
    CHECK(max(abs(other.at("bias"))).item() == 0);
  };
  const auto with_weight = [](auto... axes) {
    return
        [=](const nn::Scope<>& scope) { scope.parameter("bias", OutFeatures(4)), scope.parameter("weight", axes...); };
  };
  refusal("[out_features=3 in_features=4] was asked for", with_weight(OutFeatures(3), InFeatures(4)));
  refusal("[element=12] was asked for", with_weight(nn::Element(12)));
  refusal("[hidden=4 model=3] was asked for", with_weight(Hidden(4), Model(3)));
  refusal("'weight' belongs to nothing", [](const nn::Scope<>& scope) { scope.parameter("bias", OutFeatures(4)); });
}

TEST_CASE("a step is noticed by a backward pass that comes too late, and a frozen group stays") {
  const Fit fit;
  const auto before = fit.values();
  optim::AdamW optimizer(fit.parameters, {.groups = {{[](const auto& p) { return p.name == "weight"; }, {}, 0}}});
  fit.train(optimizer, 1);
  CHECK(fit.values() == before);
  const auto loss = sum(fit.layer(Var(fit.file.get<float, Batch, Model>("x"))));
  optimizer.step();
  CHECK_THROWS_WITH(loss.backward(), ContainsSubstring("was changed"));
  CHECK_THROWS_WITH(optim::SGD(nn::Parameters()), ContainsSubstring("build the model first"));
}

TEST_CASE("the average trails steadily moving weights by its horizon") {
  const Index horizon = GENERATE(20, 200);
  nn::Parameters parameters;
  auto weight = nn::Scope<>(parameters).parameter("weight", nn::init::constant(1e6), Model(5)).value();
  optim::MovingAverage average(parameters, horizon);
  for (int step = 1; step <= 4000; ++step) weight.fill(static_cast<float>(step)), average.update();
  average.swap();
  CHECK(4000 - mean(weight).item() == Approx(horizon).epsilon(0.07));
  average.swap();
  CHECK(min(weight).item() == 4000);
}

TEST_CASE("schedules rise to the peak and then decay in their own ways") {
  using enum optim::Decay;
  const auto rate = [](optim::Decay decay, Index step) { return optim::Schedule{decay, 2, 100, 499}.rate(step); };
  for (const auto decay : {linear, cosine, inverse_sqrt, constant}) {
    CHECK(rate(decay, 25) == 0.5);
    CHECK(rate(decay, 100) == 2);
    CHECK(rate(decay, 499) > 0);
  }
  CHECK(rate(linear, 200) == Approx(1.5));
  CHECK(rate(cosine, 200) == Approx(1 + std::sqrt(0.5)));
  CHECK(rate(inverse_sqrt, 400) == Approx(1));
  CHECK(rate(constant, 400) == 2);
  CHECK(optim::Schedule{linear, 2, 0, 1}.rate(1) == 2);
  for (const Index step : {500, 900}) CHECK(optim::Schedule{linear, 2, 100, 499, 1}.rate(step) == 1);
  CHECK(optim::Schedule{linear, 2, 100, 499, 1}.rate(300) == Approx(1.5));
}

TEST_CASE("initializers have the variance and the bounds that their names promise") {
  using namespace nn::init;
  const auto check = [](const nn::Initializer& initializer, double variance, double bound) {
    nn::Parameters<double> parameters;
    const auto x = nn::Scope<double>(parameters).parameter("x", initializer, Hidden(300), Model(100)).value();
    CHECK(mean(x * x).item() == Approx(variance).epsilon(0.03));
    CHECK(std::abs(mean(x).item()) < 0.03 * std::sqrt(variance));
    CHECK(max(abs(x)).item() <= bound);
  };
  check(uniform(-3, 3), 3, 3);
  check(normal(2), 4, 12);
  check(truncated_normal(2), 4 * 0.7737, 4);
  check(xavier_uniform(), 2.0 / 400, std::sqrt(6.0 / 400));
  check(xavier_normal(), 2.0 / 400, 1);
  check(kaiming_uniform(), 2.0 / 100, std::sqrt(6.0 / 100));
  check(kaiming_normal(), 2.0 / 100, 1);
  check(lecun_normal(), 1.0 / 100, 1);
}
