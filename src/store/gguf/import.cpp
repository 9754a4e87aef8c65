// Reading the shape and the weights of a language model from llama.cpp's file.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/summary.hpp"
#include "store/arch/like_llama.hpp"
#include "store/formats/checks.hpp"
#include "store/gguf/gguf_model.hpp"
#include "store/gguf/layout.hpp"
#include "support/errors.hpp"

namespace heed {
namespace {

StoredTensor plain_floats(const GgufTensor& tensor) {
  const std::uint32_t id = tensor.format->id;
  return as_floats({id == gguf_f32   ? DType::f32
                    : id == gguf_f16 ? DType::f16
                                     : DType::bf16,
                    tensor.shape, tensor.bytes.read});
}

/// Rows of some of the file's tensors, in the order of one of heed's parameters.
struct GatheredRows {
  std::vector<GgufTensor> sources;
  std::vector<std::pair<std::size_t, std::int64_t>> rows;  ///< a source, and its row
  std::int64_t length = 1;

  /// For sources that are all quantized.
  QuantizedRows quantized(const std::shared_ptr<const GatheredRows>& self) const {
    QuantizedRows result{.bits = sources.front().format->bits, .is_symmetric = true};
    std::vector<std::shared_ptr<const char>> bytes;
    for (const GgufTensor& source : sources) {
      result.is_symmetric &= source.format->is_symmetric && source.format->bits == result.bits;
      result.bits = std::max(result.bits, source.format->bits);
      result.block = std::min(result.block, source.format->block);
      bytes.push_back(source.bytes.read());
    }
    result.read = [self, bytes](std::int64_t row, QuantizedRow& to) {
      const auto [source, own] = self->rows[row];
      const GgufFormat& format = *self->sources[source].format;
      decode_row(format, bytes[source].get() + own * format.bytes_for(self->length), to);
    };
    return result;
  }

  void widen(std::span<float> out) const {
    for (std::size_t number = 0; number < sources.size(); ++number) {
      const GgufTensor& source = sources[number];
      const auto bytes = source.bytes.read();
      const auto floats = source.format->decode ? nullptr : plain_floats(source).read();
      QuantizedRow codes(length);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (rows[row].first != number) continue;
        if (floats) {
          std::copy_n(floats.get() + rows[row].second * length, length, &out[row * length]);
        } else {
          decode_row(*source.format, bytes.get() + rows[row].second * source.format->bytes_for(length), codes);
          widen_row(codes, &out[row * length]);
        }
      }
    }
  }
};

class GgufImport {
 public:
  explicit GgufImport(const GgufFile& file) : file_(file), layout_(file.get<std::string>("general.architecture")) {}

  StoredModel run() {
    StoredModel model;
    model.format = "gguf";
    model.published_as = layout_.model_type();
    read_shape();
    if (config_.positions == Positions::rotary) read_rotations();
    validate(model.config = config_);
    for (const auto& [name, shape, multiplies, is_linear] : summarize(config_).parameters)
      model.weights[name] = parameter(name, shape);
    for (const auto& [name, tensor] : file_.tensors) {
      if (!used_.contains(name) && !name.starts_with("rope_")) refuse_spare_tensor(name);
    }
    return model;
  }

 private:
  template <class T>
  T setting(const char* key) const {
    return file_.get<T>(layout_.architecture + '.' + key);
  }
  template <class T>
  T setting(const char* key, T fallback) const {
    return file_.get(layout_.architecture + '.' + key, fallback);
  }

  void read_shape() {
    if (setting("expert_count", 0) > 0) throw Error("heed does not run a mixture of experts");
    const auto table = file_.tensors.find("token_embd.weight");
    if (table == file_.tensors.end())
      throw Error("it has no token_embd.weight, so it is not a complete language model");
    config_.vocabulary = static_cast<int>(std::min<std::int64_t>(table->second.shape[0], 1 << 30));
    config_.layers = setting<int>("block_count");
    config_.width = setting<int>("embedding_length");
    config_.feed_forward = setting<int>("feed_forward_length");
    config_.heads = setting<int>("attention.head_count");
    require_range("the number of heads", config_.heads, 1, 1024);
    config_.kv_heads = setting("attention.head_count_kv", 0);
    config_.head_dim = setting("attention.key_length", 0);
    config_.max_positions = setting<int>("context_length");
    config_.norm_epsilon =
        setting<float>(layout_.has_layer_norm() ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon");
    config_.window = setting("attention.sliding_window", layout_.architecture == "gemma2" ? 4096 : 0);
    config_.tie_output = !file_.tensors.contains("output.weight");
    config_.linear_bias = file_.tensors.contains("blk.0.ffn_down.bias");
    config_.attention_bias = !config_.linear_bias && file_.tensors.contains("blk.0.attn_output.bias");
    config_.parallel_residual = setting("use_parallel_residual", false);
    config_.score_cap = setting("attn_logit_softcapping", 0.0F);
    config_.logit_cap = setting("final_logit_softcapping", 0.0F);
    layout_.fix_options(config_);
  }

  void read_rotations() {
    using enum models::RotaryScaling::Kind;
    config_.rotary_base = setting("rope.freq_base", 10'000.0F);
    if (const int size = setting("rope.dimension_count", 0); size != config_.head_size()) config_.rotary_dim = size;
    if (config_.rotary_dim > 0 && layout_.pairs_neighbours(".attn_q."))
      throw Error("heed does not support this 'rope.dimension_count'");
    models::RotaryScaling& scaling = config_.rotary_scaling;
    const auto type = setting<std::string>("rope.scaling.type", "linear");
    const int original = setting("rope.scaling.original_context_length", config_.max_positions);
    if (const float factor = setting("rope.scaling.factor", 1.0F); factor != 1 && factor != 0 && type != "none") {
      if (type != "linear" && type != "yarn") throw Error("heed does not support this 'rope.scaling.type'");
      scaling = type == "yarn" ? models::RotaryScaling{yarn, factor, 1, 32, original, yarn_amplitude(factor)}
                               : models::RotaryScaling{linear, factor};
    }
    for (const char* name : {"rope_freqs.weight", "rope_factors_short.weight"}) {
      const auto found = file_.tensors.find(name);
      if (found == file_.tensors.end()) continue;
      if (found->second.format->decode) throw Error(fmt::format("{} must hold floats", name));
      const auto values = plain_floats(found->second).read();
      config_.max_positions = std::min(config_.max_positions, original);
      scaling = {.kind = by_pair,
                 .original_positions = config_.max_positions,
                 .amplitude = setting("rope.scaling.attn_factor", 1.0F),
                 .divisors = {values.get(), values.get() + element_count(found->second.shape)}};
    }
  }

  /// The tensor that holds a part of this shape, and the part's first row in it.
  std::pair<const GgufTensor*, std::int64_t> find_part(std::string name, Dimensions shape) {
    std::int64_t first = 0;
    if (const std::size_t digit = name.rfind('.') - 1; name[digit] >= '0' && name[digit] <= '2') {
      const std::int64_t queries = std::int64_t{config_.heads} * config_.head_size(),
                         keys = std::int64_t{config_.key_heads()} * config_.head_size();
      const int part = name[digit] - '0';
      const bool is_attention = name.find("qkv") != name.npos;
      first = part == 0 ? 0 : is_attention ? queries + (part - 1) * keys : shape[0];
      shape[0] = is_attention ? queries + 2 * keys : 2 * shape[0];
      name.erase(digit, 1);
    }
    const auto found = file_.tensors.find(name);
    check_tensor(name, found == file_.tensors.end() ? nullptr : &found->second.shape, shape);
    if (shape.size() == 1 && found->second.format->decode)
      throw Error(fmt::format("tensor '{}' must hold floats", name));
    used_.insert(name);
    return {&found->second, first};
  }

  StoredTensor parameter(const std::string& name, const Dimensions& shape) {
    const std::vector<std::string> parts = foreign_names(layout_.names, name);
    const auto gathered = std::make_shared<GatheredRows>();
    gathered->length = shape.size() == 2 ? shape[1] : 1;
    std::vector<std::int64_t> firsts;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const auto [tensor, first] = find_part(parts[i], part_shape(shape, i, parts.size(), config_));
      if (tensor->shape == shape && parts.size() == 1 && !tensor->format->decode) return plain_floats(*tensor);
      gathered->sources.push_back(*tensor);
      firsts.push_back(first);
    }
    const std::int64_t heads = parts.size() > 1 ? config_.key_heads() : 1, size = config_.head_size();
    for (std::int64_t head = 0; head < heads; ++head) {
      for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::int64_t count = part_shape(shape, i, parts.size(), config_)[0] / heads;
        const bool pairs = layout_.pairs_neighbours(parts[i]);
        for (std::int64_t row = head * count; row < (head + 1) * count; ++row)
          gathered->rows.emplace_back(
              i, firsts[i] + (pairs ? row / size * size + row % (size / 2) * 2 + row % size / (size / 2) : row));
      }
    }
    StoredTensor tensor{shape, [gathered, size = element_count(shape)] {
                          return filled(size, [&](std::span<float> out) { gathered->widen(out); });
                        }};
    if (std::ranges::all_of(gathered->sources,
                            [](const GgufTensor& source) { return source.format->decode != nullptr; }))
      tensor.quantized = [gathered] { return gathered->quantized(gathered); };
    return tensor;
  }

  const GgufFile& file_;
  GgufLayout layout_;
  ModelConfig config_;
  std::set<std::string> used_;
};

}  // namespace

StoredModel import_gguf(const GgufFile& file) { return GgufImport(file).run(); }

}  // namespace heed
