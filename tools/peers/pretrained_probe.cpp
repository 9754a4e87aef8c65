// Shows pretrained.py what the command line does not: token ids, and the whole distribution at each step.
//
//     pretrained-probe MODEL SOURCE TARGET [OUT.safetensors]
#include <fmt/ranges.h>

#include <array>
#include <cstdio>

#include <heed/runtime.hpp>

#include "decode/engine.hpp"
#include "store/model_folder.hpp"
#include "text/read/lines.hpp"
#include "text/tokenize/tokenizer.hpp"

namespace heed {
namespace {

StoredTensor log_probabilities(const Engine& engine, const Tokens& source, const Tokens& target, int vocabulary) {
  constexpr std::array only_row{0};
  std::vector<float> values(target.size() * vocabulary);
  const auto stepper = engine.begin({&source, 1});
  stepper->start(only_row);
  for (std::size_t step = 0; step < target.size(); ++step) {
    if (step > 0) stepper->advance(only_row, {&target[step - 1], 1});
    stepper->distribution(std::span(values).subspan(step * vocabulary, vocabulary));
  }
  return owned_tensor({std::ssize(target), vocabulary}, std::move(values));
}

void add_attention(const std::string& name, const std::vector<LayerAttention>& layers, WeightMap& out) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::array sizes{layers[i].heads, layers[i].queries, layers[i].keys};
    out[fmt::format("{}.{}", name, i)] = owned_tensor({sizes.begin(), sizes.end()}, layers[i].weights);
  }
}

void probe(const std::vector<std::string>& words) {
  const StoredModel model = open_model(words[1]);
  const std::vector<std::string> sources = read_lines(words[2]);
  const std::vector<std::string> targets = read_lines(words[3]);
  const Runtime runtime({.threads = 1});
  ThreadPool pool(1);
  const Engine engine(model.config, model.weights, Precision::float32, pool);
  WeightMap out;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Tokens source = model.source_tokenizer->encode(sources[i]);
    const Tokens target = model.target_tokenizer->encode(targets.at(i));
    fmt::print("[{}, {}]\n", source, target);
    if (words.size() == 4) continue;
    const std::string pair = std::to_string(i);
    out[pair + ".log_probabilities"] = log_probabilities(engine, source, target, model.config.vocabulary);
    const AttentionMaps maps = engine.attend({source, target}, false);
    add_attention(pair + ".encoder", maps.encoder, out);
    add_attention(pair + ".decoder", maps.decoder, out);
    add_attention(pair + ".cross", maps.cross, out);
  }
  if (words.size() == 5) write_safetensors(words[4], out);
}

}  // namespace
}  // namespace heed

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw std::invalid_argument("give MODEL SOURCE TARGET [OUT.safetensors]");
  const std::span words(argv, argc);
  heed::probe({words.begin(), words.end()});
} catch (const std::exception& error) {
  fmt::print(stderr, "pretrained-probe: {}\n", error.what());
  return 1;
}
