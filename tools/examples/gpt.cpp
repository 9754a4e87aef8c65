// Trains a character-level GPT on a text file, saves it, loads it again and samples from it.
//
//     gpt TEXT [STEPS] [THREADS] [MODEL_FILE] [DEVICE]
#include <chrono>
#include <fstream>
#include <iostream>

#include <heed/nn.hpp>
#include <heed/optim.hpp>
#include <heed/safetensors.hpp>
#include <heed/train.hpp>

using namespace heed;
using namespace heed::axes;

constexpr Index layers = 4, context = 64, windows = 12, micro_batch = 3;
constexpr Model width{128};
constexpr Heads heads{4};
constexpr Hidden hidden{512};
using States = Var<float, Batch, Seq, Model>;
using Text = Tensor<int, Seq>;

struct Block {
  nn::Scope<> scope;
  nn::LayerNorm<Model> norm1{scope / "norm1", width}, norm2{scope / "norm2", width};
  nn::Linear<Model, Hidden> qkv{scope / "qkv", width, Hidden{3 * width.size()}}, up{scope / "up", width, hidden};
  nn::Linear<Merged<Heads, HeadDim>, Model> out{scope / "out", {heads, HeadDim{32}}, width};
  nn::Linear<Hidden, Model> down{scope / "down", hidden, width};

  States operator()(States x) const {
    const auto [q, k, v] =
        unbind<Split>(rearrange<"batch key=seq (split heads head_dim) -> split batch heads key head_dim">(
            qkv(norm1(x)), Axis<"split", 3>{}, heads));
    const auto mixed = nn::scaled_dot_product_attention(rename<Key, Query>(q), k, v, {.causal = true});
    x = x + out(rearrange<"batch heads seq=query head_dim -> batch seq (heads head_dim)">(mixed));
    return x + down(nn::activate(nn::Activation::gelu, up(norm2(x))));
  }
};

struct Gpt {
  nn::Embedding<Vocab, Model> tokens;
  Var<float, Seq, Model> positions;
  std::vector<Block> blocks;
  nn::LayerNorm<Model> norm;
  nn::OutputLayer<Model, Vocab> output;

  Gpt(const nn::Scope<>& scope, Vocab vocab)
      : tokens(scope / "tokens", vocab, width),
        positions(scope.parameter("positions", nn::init::normal(0.02), Seq{context}, width)),
        norm(scope / "norm", width),
        output(scope / "output", tokens) {
    for (int layer = 0; layer < layers; ++layer) blocks.push_back({scope / std::to_string(layer)});
  }

  States operator()(const Tensor<int, Batch, Seq>& ids) const {
    States x = tokens(ids) + slice<Seq>(positions, 0, ids.size<Seq>());
    for (const Block& block : blocks) x = block(x);
    return norm(x);
  }
};

int main(int count, char** words) try {
  std::ifstream file(count > 1 ? words[1] : "", std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  if (std::ssize(bytes) <= context) throw UsageError("usage: gpt TEXT [STEPS] [THREADS] [MODEL_FILE] [DEVICE]");
  const Index steps = count > 2 ? std::stoi(words[2]) : 2000;
  const std::string saved = count > 4 ? words[4] : "gpt.safetensors";
  const Runtime runtime({.threads = count > 3 ? std::stoi(words[3]) : 0, .device = count > 5 ? words[5] : "auto"});

  std::string alphabet;
  std::vector<int> ids;
  for (const char c : bytes) {
    if (alphabet.find(c) == std::string::npos) alphabet += c;
    ids.push_back(static_cast<int>(alphabet.find(c)));
  }
  const Text text = Text::from(ids, Seq(ids.size()));
  const Vocab vocab(alphabet.size());

  nn::Parameters parameters;
  DataParallel replicas(runtime, parameters, [&](const nn::Scope<>& scope) { return Gpt(scope, vocab); });
  optim::AdamW optimizer(parameters, {.beta2 = 0.99, .weight_decay = 0.1, .groups = {{optim::is_vector, 0}}});
  const optim::Schedule schedule{optim::Decay::cosine, 2e-3, steps / 20, steps};
  Generator generator(1);
  const auto start = std::chrono::steady_clock::now();
  for (Index step = 1; step <= steps; ++step) {
    const auto starts = generator.integers(0, text.size() - context, Batch{windows});
    const auto window = repeat<"batch -> batch seq">(starts, Seq{context}) + arange(Seq{context});
    const auto loss = replicas.backward(on_device, windows / micro_batch, [&](const Gpt& gpt, Index i) {
      const auto here = slice<Batch>(window, i * micro_batch, (i + 1) * micro_batch);
      const float share = 1.0F / (windows * context);
      return share *
             gpt.output.backward_loss(on_device, gpt(select<Seq>(text, here)), select<Seq>(text, here + 1), 0, share);
    });
    optim::clip_grad_norm(on_device, parameters, 1);
    optimizer.step(schedule.rate(step));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (step % 20 == 0)
      std::cout << "step " << step << " loss " << loss.item() << " seconds " << time.count() << std::endl;
  }
  save(saved, parameters);

  nn::Parameters loaded(2);
  const Gpt gpt(loaded, vocab);
  load(saved, loaded);
  const NoGrad no_grad;
  std::vector<int> sample{ids.front()};
  for (int i = 0; i < 400; ++i) {
    const auto recent = std::span(sample).last(std::min<std::size_t>(sample.size(), context));
    const States states = gpt(Tensor<int, Batch, Seq>::from(recent, Batch{1}, Seq(recent.size())));
    const auto logits = gpt.output(at<Batch, Seq>(states, 0, std::ssize(recent) - 1));
    sample.push_back(static_cast<int>(generator.categorical<Vocab>(logits / 0.8).item()));
  }
  for (const int id : sample) std::cout << alphabet[id];
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
