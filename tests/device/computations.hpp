// Computations on the public API that use nearly every job, to compare devices on.
#pragma once

#include <heed/nn.hpp>
#include <heed/optim.hpp>
#include <heed/safetensors.hpp>

#include "scratch.hpp"
#include "tensor/common.hpp"

namespace heed::test {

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

inline void operations_and_gradients(Results& keep) {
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
}

template <class MakeOptimizer>
void layers_and_optimizer(Results& keep, const MakeOptimizer& make_optimizer) {
  const Scratch scratch;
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
}

inline void layers_with_muon(Results& keep) {
  layers_and_optimizer(keep, [](const auto& parameters) { return optim::Muon(parameters); });
}

inline void layers_with_sgd(Results& keep) {
  layers_and_optimizer(keep, [](const auto& parameters) {
    return optim::SGD(parameters, {.momentum = 0.9, .nesterov = true, .weight_decay = 0.1});
  });
}

}  // namespace heed::test
