// The checked device keeps the rules of an accelerator, and every operation runs on it.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include <heed/nn.hpp>
#include <heed/optim.hpp>
#include <heed/runtime.hpp>
#include <heed/safetensors.hpp>

#include "scratch.hpp"
#include "tensor/common.hpp"

namespace heed::test {
namespace {

const RuntimeOptions checked{.threads = 2, .device = "checked"};

/// Collects results from whichever device is in use.
struct Results {
  std::vector<double> values;
  void operator()(const auto&... tensors) { (add(tensors), ...); }

 private:
  template <class X>
  void add(const X& x) {
    if constexpr (requires { x.value(); }) {
      add(x.value());
    } else {
      for (const auto value : x.to_vector()) values.push_back(static_cast<double>(value));
    }
  }
};

void check_same_on_both(const std::function<void(Results&)>& compute) {
  const auto on = [&](const RuntimeOptions& options) {
    const Runtime runtime(options);
    Results results;
    compute(results);
    return results.values;
  };
  const std::int64_t launches = checked_device_counts().launches;
  const std::vector<double> expected = on({.threads = 1});
  CHECK(checked_device_counts().launches == launches);
  CHECK(on(checked) == expected);
  CHECK(checked_device_counts().launches > launches);
}

}  // namespace

TEST_CASE("the host cannot address a tensor on the checked device, but can copy it") {
  const Runtime runtime(checked);
  CHECK(std::string(runtime.device()) == "checked");
  auto x = counting(Batch(2), Seq(3));
  CHECK_THROWS_WITH(x.data(), ContainsSubstring("on the device 'checked'") && ContainsSubstring("to_vector()"));
  CHECK_THROWS_AS(x.xt(), Error);
  CHECK_THROWS_AS(x.mutable_xt(), Error);
  CHECK(rearrange<"batch seq -> seq batch">(x).to_vector() == Floats{0, 3, 1, 4, 2, 5});
  CHECK(x.at<Batch, Seq>(1, 1).item() == 4);
  CHECK((std::ostringstream() << x.at<Seq>(1)).str() == "Tensor<float, batch=2>\n[1, 4]");

  // Even with the address that jobs get, a read by the host ends the process.
  const volatile float* address = detail::raw(x).address();
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);
    _exit(*address == 0 ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV));
}

TEST_CASE("the checked device runs its queue at a synchronisation, and counts") {
  const Runtime runtime(checked);
  const auto x = counting(Seq(5));
  const DeviceCounts before = checked_device_counts();
  const auto y = sum(exp(x) * x);
  CHECK(checked_device_counts().launches == before.launches + 3);
  CHECK(checked_device_counts().synchronizations == before.synchronizations);
  CHECK(y.item() == Approx(296.146));
  CHECK(checked_device_counts().synchronizations == before.synchronizations + 1);
  CHECK(checked_device_counts().bytes_read == before.bytes_read + 4);

  // A job's fault shows when it runs, and spoils nothing else.
  const auto outside = select<Seq>(x, Tensor<int, Batch>::from({7}, Batch(1)));
  const auto later = x + 1;
  CHECK_THROWS_WITH(outside.to_vector(), ContainsSubstring("no position 7"));
  CHECK(later.to_vector() == Floats{1, 2, 3, 4, 5});
  CHECK(std::isnan(Tensor<float>(detail::Trusted(), detail::Array<float>::uninitialised({})).item()));
}

TEST_CASE("nothing falls back on the host in silence") {
  const auto on_host = counting(Seq(3));
  const Runtime runtime(checked);
  const auto x = counting(Seq(3));
  CHECK_THROWS_WITH(map(x, [](float value) { return value; }),
                    ContainsSubstring("no kernel for a function of your own"));
  CHECK_THROWS_WITH(cast<long double>(x), ContainsSubstring("no kernel for long double"));
  const auto wide = cast<double>(x);
  CHECK_THROWS_WITH((einsum<"seq, seq ->">(wide, wide)), ContainsSubstring("no kernel"));
  CHECK_THROWS_WITH(x + on_host, ContainsSubstring("on the device 'cpu', but this thread computes on 'checked'"));

  float sum = 0;
  const detail::SumRows<float> mixed{3, 1, detail::raw(x).address(), 1, &sum};
  CHECK_THROWS_WITH(launch(mixed), ContainsSubstring("in the memory of the host"));
  CHECK_THROWS_WITH(Runtime({.device = "abacus"}), ContainsSubstring("no device 'abacus'"));
}

TEST_CASE("clone and assign carry tensors between devices, and a tensor outlives its runtime") {
  auto on_host = counting(Batch(2), Seq(2));
  const auto turned = rearrange<"batch seq -> seq batch">(on_host);
  const auto doubled = [&] {
    const Runtime runtime(checked);
    auto x = turned.clone();
    return rearrange<"seq batch -> batch seq">(x + Tensor<float, Seq, Batch>(Seq(2), Batch(2)).assign(on_host));
  }();
  CHECK_THROWS_AS(doubled + 1, Error);
  CHECK(doubled.to_vector() == Floats{0, 2, 4, 6});
  CHECK((doubled.clone() + 1).to_vector() == Floats{1, 3, 5, 7});
  CHECK(on_host.assign(doubled).to_vector() == Floats{0, 2, 4, 6});
}

TEST_CASE("tensor operations and their gradients give the same bytes on the checked device") {
  check_same_on_both([](Results& keep) {
    Generator random(1);
    const Var x(random.normal(Batch(3), Seq(20), Model(17)));
    const Var w(random.normal(Model(17), Hidden(5)));
    const auto places = random.integers(0, 20, Batch(3), Key(4));
    const auto back = [&](const auto& y) {
      sum(y * y).backward();
      keep(y, x.grad(), w.grad());
    };
    back(einsum<"batch seq model, model hidden -> hidden seq batch">(x, w));
    back(where(x > 0, tanh(x), exp(x) / 2) + maximum(x, mean<Seq>(x)));
    back(softmax<Model>(x) + log_softmax<Seq>(x) + variance<Batch>(x) + log_sum_exp<Model>(x));
    back(prod<Batch>(x) + max<Batch>(x) + cumsum<Seq>(min<Batch>(x)));
    back(gather<Seq>(x, places));
    back(select<Seq>(x, places.at<Batch>(0)));
    back(scatter_add<Seq>(x, places, gather<Seq>(x, places)));
    back(concatenate<Seq>(flip<Seq>(x), roll<Model>(pad<Seq>(x, 1, 2), 3)));
    back(sliding_windows<Seq>(x, Key(3), 2));
    back(top_k<Seq>(x, 3).values);
    back(cast<double>(x));
    keep(argmax<Seq>(x), argsort<Model>(x), one_hot<int>(places, Vocab(20)), random.categorical<Model>(x),
         any<Seq>(x > 2 && !(x > 3)), sum(places / 3), argmin<Key>(places));
  });
}

TEST_CASE("layers, optimizers and their files give the same bytes on the checked device") {
  const Scratch scratch;
  const auto train = [&](auto make_optimizer) {
    check_same_on_both([&](Results& keep) {
      nn::Parameters parameters;
      const nn::Embedding<Vocab, Model> embedding(parameters / "embedding", Vocab(11), Model(8));
      const nn::MultiHeadAttention<Seq> attention(parameters / "attention", {Model(8), Heads(2)});
      const nn::LayerNorm<Model> norm(parameters / "norm", Model(8));
      const nn::OutputLayer<Model, Vocab> output(parameters / "output", embedding, nn::Bias::learned);
      auto optimizer = make_optimizer(parameters);
      optim::MovingAverage average(parameters, 4);
      const auto tokens = Generator(1).integers(0, 11, Batch(2), Seq(6));
      nn::Dropout dropout(0.2F, 1);
      const auto states = [&] {
        const auto x = embedding(tokens);
        const auto mixed =
            attention(x, {.causal = true, .dropout = &dropout, .encode_positions = nn::Rotary<>(Seq(6), HeadDim(4))});
        return norm(dropout.add(x, nn::activate(nn::Activation::gelu, mixed)));
      };
      for (int step = 0; step < 3; ++step) {
        keep(output.backward_loss(on_device, states(), tokens, 0.1F), optim::clip_grad_norm(on_device, parameters, 1));
        optimizer.step();
        average.update();
        save(scratch / "state.safetensors", parameters, optimizer, average);
        average.swap();
        load(scratch / "state.safetensors", parameters, optimizer, average);
      }
      average.swap();
      const auto best = output.likeliest(states(), nn::Rank(3));
      keep(best.classes, best.log_probabilities, output.log_probability(states(), tokens),
           output.log_probabilities(states()));
    });
  };
  train([](const auto& parameters) { return optim::Muon(parameters); });
  train([](const auto& parameters) {
    return optim::SGD(parameters, {.momentum = 0.9, .nesterov = true, .weight_decay = 0.1});
  });
}

}  // namespace heed::test
