// data/attention-layer.safetensors holds one self-attention layer as PyTorch and einops computed it in float64.
#include <heed/nn.hpp>
#include <heed/safetensors.hpp>

#include "close.hpp"
#include "device/cpu/machine.hpp"
#include "gradient_check.hpp"

namespace {

using namespace heed;
using namespace heed::axes;
using test::gap;

const char* const reference = "nn/data/attention-layer.safetensors";

std::vector<float> stored(const TensorFile& file, const std::string& name) {
  if (name.ends_with("bias")) return file.get<float, Model>(name).to_vector();
  if (name.ends_with("weight")) return file.get<float, Hidden, Model>(name).to_vector();
  if (name.ends_with("weights")) return file.get<float, Batch, Heads, Query, Key>(name).to_vector();
  return file.get<float, Batch, Seq, Model>(name).to_vector();
}

template <class T, class... Axes>
Tensor<T, Axes...> noisy(std::uint64_t seed, Axes... axes) {
  return Tensor<T, Axes...>::from(test::noise<T>((axes.size() * ...), seed), axes...);
}

}  // namespace

TEST_CASE("the attention layer matches PyTorch, gradients too") {
  const TensorFile file(reference);
  for (const KernelSet& set : kernel_sets()) {
    for (const std::string kind : {"unmasked.", "masked."}) {
      CAPTURE(set.name, kind);
      const detail::DeviceScope kernels(&set.device);
      nn::Parameters parameters;
      const nn::MultiHeadAttention<Seq> layer(parameters, {Model(24), Heads(4)});
      for (const auto& [name, parameter] : parameters) {
        parameter.value().assign(
            Tensor<float, nn::Element>::from(stored(file, "w_" + name), parameter.axis<nn::Element>()));
      }
      const Var x(file.get<float, Batch, Seq, Model>("x"));
      nn::AttentionRecord record;
      nn::AttentionOptions<Seq> options{.record = &record};
      if (kind == "masked.") options.mask = file.get<int, Batch, Seq>("mask") != 0;

      const auto y = layer(x, options);
      y.backward(file.get<float, Batch, Seq, Model>("grad_output"));
      CHECK(gap(y.value().to_vector(), stored(file, kind + "output")) < 1e-4);
      CHECK(gap(record.weights->to_vector(), stored(file, kind + "weights")) < 1e-4);
      CHECK(gap(x.grad().to_vector(), stored(file, kind + "grad.x")) < 1e-4);
      const std::string gradient_of = kind + "grad.w_";
      for (const auto& [name, parameter] : parameters)
        CHECK(gap(parameter.grad().to_vector(), stored(file, gradient_of + name)) < 1e-4);
    }
  }
}

TEST_CASE("the same layer can be written with einops's own patterns, on plain axes") {
  using SeqLen = Axis<"seq_len">;
  using NumHeads = Axis<"num_heads">;
  using Out = Axis<"out">;
  const TensorFile file(reference);
  const auto x = file.get<float, Batch, SeqLen, Model>("x");
  const auto joint =
      einsum<"batch seq_len model, out model -> batch seq_len out">(x, file.get<float, Out, Model>("w_qkv.weight")) +
      file.get<float, Out>("w_qkv.bias");

  const auto heads =
      rearrange<"batch seq_len (num_heads head_dim) -> batch num_heads seq_len head_dim">(joint, NumHeads{4});
  const auto qkv = unbind<Split>(
      rearrange<"batch num_heads seq_len (split head_dim) -> split batch num_heads seq_len head_dim">(heads, Split{3}));
  const auto k = rearrange<"batch num_heads seq_len head_dim -> batch num_heads head_dim seq_len">(qkv[1]);
  const auto mask = rearrange<"batch seq_len -> batch 1 1 seq_len">(file.get<int, Batch, SeqLen>("mask"));
  const auto scores =
      einsum<"batch num_heads seq_len head_dim, batch num_heads head_dim key -> batch num_heads seq_len key">(
          qkv[0], rename<"seq_len -> key">(k));
  const auto weights = softmax<Key>(where(rename<"seq_len -> key">(mask), scores / std::sqrt(6.0F), -1e30F));
  const auto mixed =
      einsum<"batch num_heads seq_len key, batch num_heads key head_dim -> batch num_heads seq_len head_dim">(
          weights, rename<"seq_len -> key">(qkv[2]));
  const auto merged = rearrange<"batch num_heads seq_len head_dim -> batch seq_len (num_heads head_dim)">(mixed);

  const auto y = einsum<"batch seq_len (num_heads head_dim), out (num_heads head_dim) -> batch seq_len out">(
                     merged, file.get<float, Out, Model>("w_out.weight"), NumHeads{4}) +
                 file.get<float, Out>("w_out.bias");
  CHECK(gap(weights.to_vector(), stored(file, "masked.weights")) < 1e-4);
  CHECK(gap(y.to_vector(), stored(file, "masked.output")) < 1e-4);
}

TEMPLATE_TEST_CASE("attention's gradients match finite differences", "", float, double) {
  using T = TestType;
  nn::Parameters<T> parameters;
  const nn::AttentionShape shape{Model(4), Heads(2), HeadDim(3)};
  const nn::MultiHeadAttention<Target, Target, T> self(parameters / "self", shape);
  const nn::MultiHeadAttention<Target, Source, T> cross(parameters / "cross", shape);
  const auto mask =
      Tensor<bool, Batch, Source>::from({true, false, true, true, false, false, false, false}, Batch(2), Source(4));
  const auto scale = noisy<T>(4, Heads(2));
  const auto both = [&](const auto& x, const auto& memory, const auto& bias, const auto&...) {
    return cross(self(x, {.causal = true, .bias = bias}), memory, {.mask = mask, .head_scale = scale});
  };
  CHECK(gradient_error(both, Var(noisy<T>(1, Batch(2), Target(3), Model(4))),
                       Var(noisy<T>(2, Batch(2), Source(4), Model(4))), Var(noisy<T>(3, Heads(2), Query(3), Key(3))),
                       parameters.at("self.qkv.weight"), parameters.at("cross.q.weight"),
                       parameters.at("cross.kv.weight"), parameters.at("cross.out.bias")) < 1);
}

TEST_CASE("the recorded weights and values add up to the output") {
  nn::Parameters parameters;
  const nn::MultiHeadAttention<Target, Source> layer(parameters, {Model(6), Heads(3)});
  parameters.at("out.bias").value().fill(2);
  nn::AttentionRecord<float> record{.with_values = true};
  const auto y = layer(noisy<float>(1, Batch(2), Target(3), Model(6)), noisy<float>(2, Batch(2), Source(4), Model(6)),
                       {.head_scale = Tensor<float, Heads>::from({1, 0, 0.5}, Heads(3)), .record = &record});
  const auto total =
      einsum<"batch heads query key, batch heads key model -> batch query model">(*record.weights, *record.values);
  CHECK(gap((total + 2).to_vector(), y.value().to_vector()) < 1e-5);
}

TEST_CASE("attention names the axis whose sizes differ") {
  nn::Parameters parameters;
  CHECK_THROWS_WITH(nn::MultiHeadAttention<Seq>(parameters / "odd", {Model(10), Heads(4)}),
                    ContainsSubstring("4 heads do not divide"));
  const nn::MultiHeadAttention<Seq> layer(parameters, {Model(4), Heads(2)});
  const auto x = noisy<float>(1, Batch(2), Seq(3), Model(4));
  CHECK_THROWS_WITH(layer(x, {.mask = Tensor<bool, Batch, Seq>(Batch(2), Seq(5))}),
                    ContainsSubstring("'key' has size 3"));
  CHECK_THROWS_WITH(layer(noisy<float>(1, Batch(2), Seq(3), Model(6))), ContainsSubstring("'model' has size 4"));
  nn::KeyValueCache cache;
  layer(x, {.cache = &cache});
  CHECK_THROWS_WITH(layer(slice<Batch>(x, 0, 1), {.cache = &cache}), ContainsSubstring("'batch' has size 2"));
  CHECK_THROWS_AS(cache.reorder(std::array{0, 2}), ShapeError);
}
