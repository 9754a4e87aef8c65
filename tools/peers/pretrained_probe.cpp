// Shows pretrained.py and agreement.py what the command line does not: token ids, and the whole distribution at each
// step. For a model of one stack, a line of TARGET that is not empty is the second text of a pair.
//
//     pretrained-probe MODEL SOURCE TARGET [OUT.safetensors]
#include <fmt/ranges.h>

#include <array>
#include <cstdio>
#include <utility>

#include <heed/runtime.hpp>

#include "inference/engine.hpp"
#include "inference/one_stack/loaded_text_model.hpp"
#include "store/model_folder.hpp"
#include "data/lines.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

using Lines = std::vector<std::string>;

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

WeightMap probe_pairs(const StoredModel& model, const Lines& sources, const Lines& targets, bool with_numbers) {
  const Runtime runtime({.threads = 1});
  ThreadPool pool(1);
  const Engine engine(model.config, model.weights, Precision::float32, pool);
  WeightMap out;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Tokens source = model.source_tokenizer->encode(sources[i]);
    const Tokens target = model.target_tokenizer->encode(targets.at(i));
    fmt::print("[{}, {}]\n", source, target);
    if (!with_numbers) continue;
    const std::string pair = std::to_string(i);
    out[pair + ".log_probabilities"] = log_probabilities(engine, source, target, model.config.vocabulary);
    const AttentionMaps maps = engine.attend({source, target}, false);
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
WeightMap probe_texts(const StoredModel& stored, const Lines& texts, const Lines& pairs) {
  using namespace axes;
  const Runtime runtime({.threads = 1});
  const detail::LoadedTextModel model(stored, Precision::float32, make_pool(1));
  WeightMap out;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    TextOrPair input(texts[i]);
    if (!pairs.at(i).empty()) input.pair = pairs[i];
    const Encoding text = model.encode_at_most(input, model.config.max_positions);
    fmt::print("[{}, []]\n", text.ids);
    const Index length = std::ssize(text.ids), count = length > 1024 ? 128 : length;
    const auto positions = arange(Seq(count)) * (length / count) + (length - 1 - (count - 1) * (length / count));
    out[fmt::format("{}.positions", i)] = kept(cast<float>(positions));

    models::Probes<Seq> probes;
    for (int layer = 0; layer < model.config.layers; ++layer) {
      auto& record = probes[layer].self_attention.record = nn::AttentionRecord<float>();
      probes[layer].residual_post = [&, layer](auto&) {
        out[fmt::format("{}.self.{}", i, layer)] =
            kept(select<Query>(std::exchange(record, {})->weights->at<Batch>(0), positions));
      };
    }
    const auto states = select<Seq>(model.states({&text, 1}, {.probes = &probes}), positions);
    const bool is_bare = model.encoder && model.config.head == EncoderHead::none;
    out[fmt::format("{}.outputs", i)] = is_bare ? kept(states.value()) : kept(model.logits(states).value());
  }
  return out;
}

void probe(const Lines& words) {
  const StoredModel model = open_model(words[1]);
  const Lines sources = read_lines(words[2]), targets = read_lines(words[3]);
  const WeightMap out = model.config.family == Family::encoder_decoder
                            ? probe_pairs(model, sources, targets, words.size() == 5)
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
