// Writing a language model for llama.cpp, whatever its architecture.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <heed/models/rotary_frequencies.hpp>

#include "store/arch/like_llama.hpp"
#include "store/gguf/layout.hpp"
#include "store/gguf/vocabulary.hpp"
#include "tokenize/tokenizer.hpp"
#include "tokenize/tokenizer_json.hpp"

namespace heed {
namespace {

StoredTensor with_pairs_adjacent(const StoredTensor& projection, int head_size) {
  Tokens rows(projection.shape.front());
  for (int row = 0; row < std::ssize(rows); ++row)
    rows[row] = row / head_size * head_size + row % head_size / 2 + row % 2 * (head_size / 2);
  return pick_rows(projection, rows, 0);
}

void add_gguf_scaling(const GgufLayout& layout, const ModelConfig& config, GgufMetadata& settings, WeightMap& tensors) {
  using enum models::RotaryScaling::Kind;
  const models::RotaryScaling& scaling = config.rotary_scaling;
  if (scaling.kind == none) return;
  if (scaling.kind == llama3 || scaling.kind == by_pair) {
    const bool is_phi = layout.architecture == "phi3";
    if (!is_phi && (layout.architecture != "llama" || scaling.amplitude != 1))
      throw Error("llama.cpp has this rope type for Llama or Phi-3 alone");
    std::vector<float> divisors;
    for (const double frequency : models::rotary_frequencies(config)) {
      const double plain =
          std::pow(config.rotary_base, -2.0 * static_cast<double>(divisors.size()) / config.rotary_size());
      divisors.push_back(static_cast<float>(plain / frequency));
    }
    for (const std::string name :
         is_phi ? std::vector{"rope_factors_short", "rope_factors_long"} : std::vector{"rope_freqs"})
      tensors[name + ".weight"] = owned_tensor({std::ssize(divisors)}, divisors);
    if (is_phi) settings["rope.scaling.attn_factor"] = scaling.amplitude;
    return;
  }
  settings.insert({{"rope.scaling.type", std::string(scaling.kind == yarn ? "yarn" : "linear")},
                   {"rope.scaling.factor", scaling.factor}});
  if (scaling.kind != yarn) return;
  if (scaling.low != 1 || scaling.high != 32 || std::abs(scaling.amplitude - yarn_amplitude(scaling.factor)) > 1e-6F)
    throw Error("its YaRN has settings other than the usual ones, which llama.cpp would not apply");
  settings["rope.scaling.original_context_length"] = scaling.original_positions;
}

/// Without the architecture before their keys.
GgufMetadata gguf_settings(const GgufLayout& layout, const ModelConfig& config, WeightMap& tensors) {
  ModelConfig there = config;
  layout.fix_options(there);
  if (there.activation != config.activation)
    throw Error(fmt::format("llama.cpp's {} always has the activation {}", layout.architecture,
                            there.gated && !layout.is_gemma() ? "SiLU" : activation_name(there.activation)));
  if (there != config)
    throw Error(fmt::format("llama.cpp's {} has other biases, scales or kinds of layer", layout.architecture));
  // Where llama.cpp has no window, it runs the same model just as far as one reaches.
  const int context =
      config.window > 0 && !layout.is_gemma() ? std::min(config.window, config.max_positions) : config.max_positions;
  GgufMetadata settings{{"context_length", context},
                        {"embedding_length", config.width},
                        {"block_count", config.layers},
                        {"feed_forward_length", config.feed_forward},
                        {"attention.head_count", config.heads},
                        {"attention.head_count_kv", config.key_heads()},
                        {layout.has_layer_norm() ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon",
                         config.norm_epsilon}};
  if (config.positions != Positions::rotary) return settings;
  settings.insert({{"attention.key_length", config.head_size()},
                   {"attention.value_length", config.head_size()},
                   {"rope.dimension_count", config.rotary_size()},
                   {"rope.freq_base", config.rotary_base}});
  if (layout.architecture == "gptneox") settings["use_parallel_residual"] = config.parallel_residual;
  if (layout.is_gemma()) settings["attention.sliding_window"] = config.window;
  if (config.score_cap > 0) settings["attn_logit_softcapping"] = config.score_cap;
  if (config.logit_cap > 0) settings["final_logit_softcapping"] = config.logit_cap;
  add_gguf_scaling(layout, config, settings, tensors);
  return settings;
}

}  // namespace

int export_gguf(const StoredModel& model, const std::filesystem::path& file, Precision precision,
                const InputSquares& squares) {
  const ModelConfig& config = model.config;
  if (config.family != Family::decoder)
    throw UsageError(
        fmt::format("{} is not a language model, and heed writes just those as GGUF", model.folder.string()));
  std::error_code ignored;
  if (std::filesystem::exists(file, ignored))
    throw Error(fmt::format("{}: it is there already; name a new file", file.string()));

  const auto& tokenizer = *model.target_tokenizer;
  const std::string failure = model.folder.string() + " cannot be written as GGUF";
  const GgufLayout layout(model);
  WeightMap tensors = with_parts_joined(foreign_tensors(model, layout.names), layout.joined);
  for (auto& [name, tensor] : tensors) {
    if (layout.pairs_neighbours(name)) tensor = with_pairs_adjacent(tensor, config.head_size());
  }
  const GgufMetadata settings = with_context(failure, [&] { return gguf_settings(layout, config, tensors); });
  constexpr std::array file_types{0, 7, 2}, bits{32, 8, 4};
  const auto number = static_cast<std::size_t>(precision);
  GgufMetadata metadata{{"general.architecture", layout.architecture}, {"general.file_type", file_types.at(number)}};
  if (precision != Precision::float32) metadata["general.quantization_version"] = 2;
  for (const auto& [key, value] : settings) metadata[layout.architecture + '.' + key] = value;
  const auto vocabulary = [&] { return with_json_errors([&] { return gguf_vocabulary(model, tokenizer); }); };
  for (auto& [key, value] : with_context(failure, vocabulary)) metadata["tokenizer.ggml." + key] = std::move(value);
  if (!tokenizer.chat_template().empty()) metadata["tokenizer.chat_template"] = tokenizer.chat_template();
  InputSquares by_tensor;
  for (const auto& [name, each] : squares) {
    // The name of a part that is joined to others ends in its number.
    for (std::string part : foreign_names(layout.names, name))
      by_tensor[tensors.contains(part) ? part : part.erase(part.rfind('.') - 1, 1)] = each;
  }
  const auto bits_of = [&](const std::string& name) {
    return name.starts_with("blk.")       ? bits.at(number)
           : name.starts_with("position") ? 32
                                          : std::max(8, bits.at(number));
  };
  write_gguf(file, metadata, tensors, bits_of, by_tensor);
  return std::get<int>(settings.at("context_length"));
}

}  // namespace heed
