// Shows pretrained.py and agreement.py what the command line does not: token ids, and the whole distribution at each
// step. For a model of one stack, a line of TARGET that is not empty is the second text of a pair.
//
//     pretrained-probe MODEL SOURCE TARGET [OUT.safetensors]
#include <fmt/ranges.h>

#include <array>
#include <cstdio>
#include <utility>

#include <heed/runtime.hpp>

#include "data/lines.hpp"
#include "inference/network.hpp"
#include "inference/passes.hpp"
#include "inference/search/stepper.hpp"
#include "inference/text/prompt.hpp"
#include "store/model_folder.hpp"

namespace heed {
namespace {

using Lines = std::vector<std::string>;

StoredTensor log_probabilities(const ConditionedModel& model, const Tokens& source, const Tokens& target) {
  std::vector<float> values;
  const auto stepper = model.stepper();
  stepper->start(std::array{std::span(source)});
  for (std::size_t step = 0; step < target.size(); ++step) {
    if (step > 0) stepper->advance(std::array{0}, {&target[step - 1], 1});
    std::ranges::copy(stepper->log_probabilities({0, 1}).to_vector(), std::back_inserter(values));
  }
  return owned_tensor({std::ssize(target), model->config.vocabulary}, std::move(values));
}

void add_attention(const std::string& name, const std::vector<LayerAttention>& layers, WeightMap& out) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::array sizes{layers[i].heads, layers[i].queries, layers[i].keys};
    out[fmt::format("{}.{}", name, i)] = owned_tensor({sizes.begin(), sizes.end()}, layers[i].weights);
  }
}

WeightMap probe_pairs(const ConditionedModel& model, const Lines& sources, const Lines& targets, bool with_numbers) {
  WeightMap out;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Tokens source = model->tokenizers.source->encode(sources[i]);
    const Tokens target = model->tokenizers.target->encode(targets.at(i));
    fmt::print("[{}, {}]\n", source, target);
    if (!with_numbers) continue;
    const std::string pair = std::to_string(i);
    out[pair + ".log_probabilities"] = log_probabilities(model, source, target);
    AttentionMaps maps;
    inference::record_attention(model, inference::pair_input(source, target), {}, maps);
    add_attention(pair + ".encoder", maps.encoder, out);
    add_attention(pair + ".decoder", maps.decoder, out);
    add_attention(pair + ".cross", maps.cross, out);
  }
  return out;
}

StoredTensor kept(const auto& tensor) {
  const auto shape = tensor.shape();
  return owned_tensor({shape.begin(), shape.end()}, tensor.to_vector());
}

/// Of a text of more than 1,024 tokens it keeps 128 `positions`, the last among them, as all would take many gigabytes.
WeightMap probe_texts(const ConditionedModel& model, const Lines& texts, const Lines& pairs) {
  using namespace axes;
  WeightMap out;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    TextOrPair input(texts[i]);
    if (!pairs.at(i).empty()) input.pair = pairs[i];
    const inference::Prompt text = inference::read_prompt(model, input, model->context());
    fmt::print("[{}, []]\n", text.tokens);
    const Index length = std::ssize(text.tokens), count = length > 1024 ? 128 : length;
    const auto positions = arange(Seq(count)) * (length / count) + (length - 1 - (count - 1) * (length / count));
    out[fmt::format("{}.positions", i)] = kept(cast<float>(positions));

    LayerAttention map;
    inference::Probes probes;
    for (int layer = 0; layer < model->config.layers; ++layer) {
      const inference::Place place{model->last_stack(), layer};
      probes.maps[place] = &map;
      probes.on({place.kind, layer, ProbePoint::residual_post}, [&, layer](auto&) {
        const auto weights =
            Tensor<float, Heads, Query, Key>::borrow(map.weights, Heads(map.heads), Query(length), Key(length));
        out[fmt::format("{}.self.{}", i, layer)] = kept(select<Query>(weights, positions));
      });
    }
    const auto states = select<Seq>(model->network().states(std::array{text.input()}, probes), positions);
    const bool is_bare = model->config.family == Family::encoder && model->config.head == EncoderHead::none;
    out[fmt::format("{}.outputs", i)] = is_bare ? kept(states.value()) : kept(model->network().logits(states).value());
  }
  return out;
}

void probe(const Lines& words) {
  const Runtime runtime({.threads = 1});
  const ConditionedModel model(std::make_shared<LoadedModel>(open_model(words[1]), LoadOptions{.threads = 1}));
  const Lines sources = read_lines(words[2]), targets = read_lines(words[3]);
  const WeightMap out = model->translates() ? probe_pairs(model, sources, targets, words.size() == 5)
                                            : probe_texts(model, sources, targets);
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
