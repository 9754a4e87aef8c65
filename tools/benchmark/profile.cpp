// Times each kernel in the forward and backward pass of one micro-batch of synthetic sentences, on one core.
#include <fmt/core.h>

#include <heed/runtime.hpp>

#include "clock.hpp"
#include "device/cpu/machine.hpp"
#include "model/transformer.hpp"

namespace {

using namespace heed;
using namespace heed::detail;

struct Work {
  double seconds = 0, flops = 0;
};
// Kernels are plain functions, so this is where they can leave their times.
std::map<std::string_view, Work> spent;
const Device* tuned = nullptr;

using Entry = std::pair<std::string_view, Index>;
Entry entry(const Gemm<float>& job) {
  const char* name = job.a.column_stride != 1   ? "products, weight gradients"
                     : job.b.column_stride != 1 ? "products, forward"
                                                : "products, input gradients";
  return {name, 2 * job.m * job.n * job.k};
}
Entry entry(const CrossEntropy<float>& job) {
  return {"output layer and loss", 6 * job.rows * job.width * job.classes};
}
Entry entry(const Attention<float>& job) {
  return {"attention", (job.causal ? 2 : 4) * job.batch * job.heads * job.queries * job.keys * job.depth};
}
Entry entry(const AttentionBackward<float>& job) { return {"attention, backward", 2 * entry(job.forward).second}; }
Entry entry(const Norm<float>&) { return {"layer norm", 0}; }
Entry entry(const NormBackward<float>&) { return {"layer norm", 0}; }
Entry entry(const Dropout<float>&) { return {"dropout and residuals", 0}; }
Entry entry(const Activate<float>&) { return {"activation", 0}; }
Entry entry(const SumRows<float>&) { return {"bias gradients", 0}; }

template <class Job>
void timed(const Job& job) {
  const double start = now();
  static_cast<const Slot<Job>&>(*tuned).kernel(job);
  const auto [name, flops] = entry(job);
  spent[name].seconds += now() - start;
  spent[name].flops += static_cast<double>(flops);
}

template <template <class> class... Jobs>
Device timed_device() {
  Device device = *tuned;
  (device.set(timed<Jobs<float>>), ...);
  return device;
}

}  // namespace

int main(int count, char** words) {
  if (count != 5 || kernel_sets().size() < 2) {
    fmt::print(
        stderr,
        "usage: profile PRESET SENTENCE_LENGTH VOCABULARY float32|fastest, on a processor that has tuned kernels\n");
    return 2;
  }
  tuned = &cpu_device(words[4] == std::string_view("fastest") ? MatmulPrecision::fastest : MatmulPrecision::float32);
  ModelConfig config = preset(words[1]);
  config.source_vocabulary = config.vocabulary = std::stoi(words[3]);
  Tokens sentence(std::stoi(words[2]));
  for (std::size_t i = 0; i < sentence.size(); ++i)
    sentence[i] = static_cast<Token>(random_bits(1, i) % config.vocabulary);
  const std::vector<TokenPair> pairs((256 + sentence.size() / 2) / sentence.size(), {sentence, sentence});
  const auto tokens = static_cast<double>(pairs.size() * sentence.size());
  nn::Parameters parameters;
  const model::Transformer model(parameters, config);

  const Runtime runtime({.threads = 1});
  const Device device =
      timed_device<Gemm, CrossEntropy, Attention, AttentionBackward, Norm, NormBackward, Dropout, Activate, SumRows>();
  const DeviceScope scope(&device);
  std::map<std::string_view, Work> best;
  Work whole{HUGE_VAL};
  for (double end = now() + 2; now() < end;) {
    spent.clear();
    const double start = now();
    nn::Dropout dropout(0.1F, 1);
    const model::PackedPairs batch(pairs);
    model.output().backward_loss(model::teacher_forced(model, batch, &dropout), batch.next, 0.1F);
    if (const double seconds = now() - start; seconds < whole.seconds) whole.seconds = seconds, best = spent;
  }

  const auto print = [&](std::string_view name, Work work) {
    const std::string rate = work.flops > 0 ? fmt::format("{:.0f}", work.flops / work.seconds / 1e9) : "";
    fmt::print("| {} | {:.1f}% | {} |\n", name, 100 * work.seconds / whole.seconds, rate);
  };
  fmt::print("| Kernel | Time | GFLOP/s |\n|---|---|---|\n");
  Work rest = whole;
  for (const auto& [name, work] : best) {
    print(name, work);
    rest.seconds -= work.seconds;
    whole.flops += work.flops;
  }
  print("embeddings, copies and the tape", rest);
  print("all", whole);
  fmt::print("\n{:.0f} µs and {:.1f} MFLOP a token\n", 1e6 * whole.seconds / tokens, whole.flops / tokens / 1e6);
  return 0;
}
