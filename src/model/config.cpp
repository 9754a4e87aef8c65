#include "model/config.hpp"

#include <fmt/core.h>

#include <functional>
#include <numeric>

#include <heed/error.hpp>

#include "support/errors.hpp"

namespace heed {

ModelConfig preset(std::string_view name) {
  const auto shaped = [](int layers, int width, int feed_forward, int heads) {
    ModelConfig config;
    config.encoder_layers = config.decoder_layers = layers;
    config.width = width;
    config.feed_forward = feed_forward;
    config.heads = heads;
    return config;
  };
  if (name == "tiny") return shaped(4, 128, 256, 4);
  if (name == "small") return shaped(3, 256, 1024, 4);
  if (name == "base") return shaped(6, 512, 2048, 8);
  if (name == "big") return shaped(6, 1024, 4096, 16);
  throw UsageError(fmt::format("there is no preset '{}'; choose tiny, small, base or big", name));
}

void validate(const ModelConfig& config) {
  require_range("the size of the source vocabulary", config.source_vocabulary, 1, 4'000'000);
  require_range("the size of the target vocabulary", config.target_vocabulary, 1, 4'000'000);
  require_range("the number of encoder layers", config.encoder_layers, 1, 256);
  require_range("the number of decoder layers", config.decoder_layers, 1, 256);
  require_range("the width", config.width, 2, 32'768);
  require_range("the feed-forward width", config.feed_forward, 1, 262'144);
  require_range("the number of heads", config.heads, 1, 1024);
  require_range("the size of a head", config.head_dim, 0, 4096);
  require_range("the number of position buckets", config.relative_buckets, 4, 4096);
  const int exact_distances = config.relative_buckets / 2;
  require_range("the greatest relative distance", config.relative_max_distance, exact_distances + 1, 1'000'000);
  if (config.start_token) require_range("the start token", *config.start_token, 0, config.target_vocabulary - 1);
  if (config.head_dim == 0 && config.width % config.heads != 0) {
    throw UsageError(fmt::format("{} heads do not divide a width of {}; choose a width that is a multiple of the heads",
                                 config.heads, config.width));
  }
  if (config.share_embeddings && config.source_vocabulary != config.target_vocabulary) {
    throw UsageError(
        fmt::format("shared embeddings need one vocabulary, but the source has {} tokens and the target {}",
                    config.source_vocabulary, config.target_vocabulary));
  }
  if (!(config.norm_epsilon > 0 && config.norm_epsilon < 1)) {
    throw UsageError(fmt::format("the norm's epsilon is {}, and must lie between 0 and 1", config.norm_epsilon));
  }
}

std::vector<ParameterShape> parameter_shapes(const ModelConfig& config) {
  std::vector<ParameterShape> all;
  const std::int64_t width = config.width;
  const std::int64_t inner = std::int64_t{config.heads} * config.head_size();
  const auto linear = [&](const std::string& name, std::int64_t in, std::int64_t out) {
    all.push_back({name + ".weight", {out, in}});
    if (config.linear_bias) all.push_back({name + ".bias", {out}});
  };
  const auto norm = [&](const std::string& name) {
    all.push_back({name + ".weight", {width}});
    if (config.norm_kind == nn::NormKind::layer) all.push_back({name + ".bias", {width}});
  };
  const auto stack = [&](const std::string& name, int layers, bool reads_memory) {
    if (config.positions == Positions::relative) {
      all.push_back({name + ".position_bias.weight", {config.relative_buckets, config.heads}});
    }
    for (int layer = 0; layer < layers; ++layer) {
      const std::string block = fmt::format("{}.{}.", name, layer);
      norm(block + "self_attention_norm");
      linear(block + "self_attention.qkv", width, 3 * inner);  // out is (heads split head_dim)
      linear(block + "self_attention.out", inner, width);
      if (reads_memory) {
        norm(block + "cross_attention_norm");
        linear(block + "cross_attention.q", width, inner);
        linear(block + "cross_attention.kv", width, 2 * inner);  // likewise
        linear(block + "cross_attention.out", inner, width);
      }
      norm(block + "feed_forward_norm");
      linear(block + "feed_forward.up", width, config.feed_forward);  // the activation applies to this one
      if (config.gated) linear(block + "feed_forward.gate", width, config.feed_forward);
      linear(block + "feed_forward.down", config.feed_forward, width);
    }
    if (config.norm == NormPlacement::pre) norm(name + ".norm");
  };

  if (!config.share_embeddings) all.push_back({"source_embedding.weight", {config.source_vocabulary, width}});
  all.push_back({"embedding.weight", {config.target_vocabulary, width}});
  stack("encoder", config.encoder_layers, false);
  stack("decoder", config.decoder_layers, true);
  if (!config.tie_output) all.push_back({"output.weight", {config.target_vocabulary, width}});
  if (config.output_bias) all.push_back({"output.bias", {config.target_vocabulary}});
  return all;
}

std::int64_t parameter_count(const ModelConfig& config) {
  std::int64_t count = 0;
  for (const ParameterShape& parameter : parameter_shapes(config)) {
    count += std::accumulate(parameter.shape.begin(), parameter.shape.end(), std::int64_t{1}, std::multiplies{});
  }
  return count;
}

}  // namespace heed
