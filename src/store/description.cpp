#include "store/description.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "model/summary.hpp"
#include "store/heed_config.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

void describe_shape(const ModelConfig& config, Description& rows) {
  const nlohmann::json names = to_json(config);
  const auto name = [&](const char* key) { return names.at(key).get<std::string>(); };
  rows.emplace_back("parameters", grouped(parameter_count(config)));
  const bool two_sides = config.family == Family::encoder_decoder;
  rows.emplace_back("layers", two_sides ? fmt::format("{} encoder, {} decoder", config.encoder_layers, config.layers)
                                        : fmt::format("{} {}", config.layers, name("family")));
  if (config.head != EncoderHead::none)
    rows.emplace_back("predicts", config.class_scores == ClassScores::span ? "the span of an answer" : name("head"));
  rows.emplace_back("width", std::to_string(config.width));
  rows.emplace_back("heads", fmt::format("{} of size {}{}", config.heads, config.head_size(),
                                         config.key_heads() < config.heads
                                             ? fmt::format(", with {} for keys and values", config.kv_heads)
                                             : ""));
  rows.emplace_back("feed-forward",
                    fmt::format("{}, {}{}", config.feed_forward, config.gated ? "gated " : "", name("activation")));
  rows.emplace_back("norm", fmt::format("{} ({})", name("norm"), name("norm_kind")));
  rows.emplace_back("positions", name("positions"));
  rows.emplace_back("embeddings", fmt::format("{}, output {}",
                                              !two_sides                ? "one table"
                                              : config.share_embeddings ? "shared"
                                                                        : "one table for each side",
                                              config.tie_output ? "tied" : "untied"));
}

void describe_one_stack_settings(const StoredModel& model, Description& rows) {
  const PipelineTokenizer& tokenizer = *model.target_tokenizer;
  rows.emplace_back("tokenizer", fmt::format("{}, {} tokens", tokenizer.model_name(), grouped(tokenizer.size())));
  rows.emplace_back("context", fmt::format("{} tokens", grouped(model.config.max_positions)));
  if (!model.labels.empty()) rows.emplace_back("classes", fmt::format("{}", fmt::join(model.labels, ", ")));
  if (const auto& embedding = model.embedding; embedding && embedding->fault.empty()) {
    rows.emplace_back("embedding", fmt::format("{} pooling{}", to_json(*embedding).at("pooling").get<std::string>(),
                                               embedding->normalize ? ", normalized" : ""));
  }
  if (model.config.family != Family::decoder) return;
  const SamplingDefaults& sampling = model.sampling;
  rows.emplace_back("sampling", fmt::format("temperature {}, top-k {}, top-p {}", sampling.temperature, sampling.top_k,
                                            sampling.top_p));
  rows.emplace_back("chat template", tokenizer.chat_template().empty() ? "no" : "yes");
}

void describe_text_settings(const StoredModel& model, Description& rows) {
  const auto in_words = [](const PipelineTokenizer& tokenizer) {
    return fmt::format("{}, {} tokens", tokenizer_name(tokenizer.kind()), grouped(tokenizer.size()));
  };
  if (model.source_tokenizer == model.target_tokenizer) {
    rows.emplace_back("tokenizer", in_words(*model.source_tokenizer) + ", for both sides");
  } else {
    rows.emplace_back("source tokenizer", in_words(*model.source_tokenizer));
    rows.emplace_back("target tokenizer", in_words(*model.target_tokenizer));
  }
  const GenerationDefaults& generation = model.generation;
  rows.emplace_back("search", fmt::format("beam {}, length penalty {}", generation.beam, generation.length_penalty));
  if (generation.purpose != Purpose::unknown)
    rows.emplace_back("input", generation.purpose == Purpose::translation ? "sentence by sentence" : "whole");
  rows.emplace_back("longest input", fmt::format("{} tokens", generation.max_source_length));
  if (generation.max_length > 0) rows.emplace_back("longest output", fmt::format("{} tokens", generation.max_length));
  if (!generation.prefix.empty()) rows.emplace_back("prefix", fmt::format("\"{}\"", generation.prefix));
}

}  // namespace

Description describe(const StoredModel& model) {
  Description rows{{"folder", model.folder.string()}, {"format", model.format}};
  if (model.adapter)
    rows.emplace_back("adapter",
                      fmt::format("LoRA of rank {} on {}", model.adapter->lora.rank, model.adapter->base_model));
  describe_shape(model.config, rows);
  (model.config.family == Family::encoder_decoder ? describe_text_settings : describe_one_stack_settings)(model, rows);
  return rows;
}

std::string grouped(std::int64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", grouped(count / 1000), count % 1000);
}

}  // namespace heed
