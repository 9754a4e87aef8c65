// The Transformer's block (Vaswani et al. 2017, section 3.1). Training, decoding and inspection all run this one.
#pragma once

#include <heed/models/config.hpp>
#include <heed/models/pass.hpp>

namespace heed {
namespace detail {

inline nn::Bias bias_if(bool learned) { return learned ? nn::Bias::learned : nn::Bias::none; }

template <class T>
nn::LayerNorm<axes::Model, T> make_norm(const nn::Scope<T>& scope, const models::Config& config) {
  return {scope, axes::Model(config.width), config.norm_kind, config.norm_epsilon};
}

inline nn::AttentionShape attention_shape(const models::Config& config) {
  using namespace axes;
  nn::AttentionShape shape{Model(config.width),
                           Heads(config.heads),
                           {},
                           bias_if(config.linear_bias || config.attention_bias),
                           config.scale_scores};
  if (config.head_dim != 0) shape.head_dim = HeadDim(config.head_dim);
  if (config.kv_heads != 0) shape.kv_heads = Heads(config.kv_heads);
  shape.qkv_bias = config.qkv_bias;
  if (config.qk_norm) shape.qk_norm_epsilon = config.norm_epsilon;
  shape.qk_norm_across_heads = config.qk_norm_across_heads;
  shape.score_dim = config.score_dim;
  shape.score_cap = config.score_cap;
  return shape;
}

/// A layer inside a residual connection, with the norms that `Config::norm` calls for.
template <class Layer, class T>
class Residual {
  using Norm = std::optional<nn::LayerNorm<axes::Model, T>>;

 public:
  Residual(const nn::Scope<T>& scope, const std::string& name, const models::Config& config, const auto& shape,
           bool has_norm = true)
      : post_(config.norm == models::NormPlacement::post),
        norm_(has_norm && (post_ || config.norms_inputs()) ? Norm(make_norm(scope / (name + "_norm"), config))
                                                           : Norm()),
        layer_(scope / name, shape) {
    if (config.norms_outputs()) output_norm_ = make_norm(scope / (name + "_output_norm"), config);
  }

  /// `x`, plus what the layer makes of `read`.
  template <class X>
  X operator()(const X& x, const X& read, const auto& pass, const models::Probe<X>& output,
               const auto&... arguments) const {
    nn::Dropout none;
    const X made = layer_(norm_ && !post_ ? (*norm_)(read) : read, arguments...);
    const X added = probed(output, output_norm_ ? (*output_norm_)(made) : made);
    const X sum = (pass.dropout ? *pass.dropout : none).add(x, added, pass.sequences);
    return norm_ && post_ ? (*norm_)(sum) : sum;
  }

 private:
  bool post_;
  Norm norm_;
  Layer layer_;
  Norm output_norm_;
};

}  // namespace detail

namespace models {

/// Two linear maps with an activation between them, applied to each position alone.
template <class T = float>
class FeedForward {
  using Model = axes::Model;
  using Hidden = axes::Hidden;

 public:
  FeedForward(const nn::Scope<T>& scope, const Config& config)
      : FeedForward(scope, config, Model(config.width), Hidden(config.feed_forward),
                    detail::bias_if(config.linear_bias)) {}

  template <class Along>
  States<Along, T> operator()(const States<Along, T>& x,
                              const Probe<Var<T, axes::Batch, Along, Hidden>>& probe = {}) const {
    return down_(detail::probed(
        probe, gate_ ? nn::activate(activation_, up_(x), (*gate_)(x)) : nn::activate(activation_, up_(x))));
  }

  template <class U, class... Axes>
  auto operator()(const Tensor<U, Axes...>& x) const {
    return (*this)(detail::as_var(x));
  }

 private:
  FeedForward(const nn::Scope<T>& scope, const Config& config, Model model, Hidden hidden, nn::Bias bias)
      : activation_(config.activation),
        up_(scope / "up", model, hidden, bias),
        down_(scope / "down", hidden, model, bias) {
    if (config.gated) gate_.emplace(scope / "gate", model, hidden, bias);
  }

  nn::Activation activation_;
  nn::Linear<Model, Hidden, T> up_;
  nn::Linear<Hidden, Model, T> down_;
  std::optional<nn::Linear<Model, Hidden, T>> gate_;
};

/// Self-attention along `Along`; then, unless `Memory` is void, cross-attention to states along that axis; then a
/// feed-forward layer.
template <PlainAxis Along, class Memory = void, class T = float>
class Block {
  static constexpr bool reads_memory = !std::is_void_v<Memory>;
  using Keys = std::conditional_t<reads_memory, Memory, Along>;
  using Input = detail::VarOrTensor<States<Along, T>>;

 public:
  /// `layer` says which of a pass's probes and which part of its cache are this block's.
  Block(const nn::Scope<T>& scope, const Config& config, int layer = 0)
      : layer_(layer),
        parallel_(config.parallel_residual),
        self_attention_(scope.along({}, Along::name), "self_attention", config, detail::attention_shape(config),
                        layer > 0 || config.first_norm),
        feed_forward_(scope.along({}, Along::name), "feed_forward", config, config) {
    if (reads_memory)
      cross_attention_.emplace(scope.along({}, Along::name), "cross_attention", config,
                               detail::attention_shape(config));
  }

  /// `self` says what self-attention sees: whether it is causal, its window and its positions. The pass adds the rest.
  States<Along, T> operator()(const Input& x, const nn::AttentionOptions<Along, T>& self = {},
                              const Pass<Along, T>& pass = {}) const
    requires(!reads_memory)
  {
    return run(x, nullptr, self, pass);
  }

  States<Along, T> operator()(const Input& x, const Encoded<Keys, T>& memory,
                              const nn::AttentionOptions<Along, T>& self = {}, const Pass<Along, T>& pass = {}) const
    requires reads_memory
  {
    return run(x, &memory, self, pass);
  }

 private:
  States<Along, T> run(States<Along, T> x, [[maybe_unused]] const Encoded<Keys, T>* memory,
                       nn::AttentionOptions<Along, T> self, const Pass<Along, T>& pass) const {
    BlockProbes<Along, T> none;
    BlockProbes<Along, T>& probes = pass.probes && pass.probes->contains(layer_) ? pass.probes->at(layer_) : none;
    if (pass.cache && std::ssize(pass.cache->layers) <= layer_) pass.cache->layers.resize(layer_ + 1);
    auto* const cache = pass.cache ? &pass.cache->layers[layer_] : nullptr;

    const States<Along, T> entering = x = detail::probed(probes.residual_pre, x);
    if (pass.mask && self.mask) throw UsageError("a block takes one mask, in its options or in the pass");
    if (pass.mask) self.mask = pass.mask;
    if (pass.documents) self.documents = pass.documents;
    equip(self, pass, probes.self_attention, cache ? &cache->self : nullptr);
    x = self_attention_(x, detail::probed(probes.self_attention.input, x), pass, probes.self_attention.output, self);
    if constexpr (reads_memory) {
      nn::AttentionOptions<Keys, T> cross{.mask = memory->mask, .key_sequences = memory->sequences};
      equip(cross, pass, probes.cross_attention, cache ? &cache->cross : nullptr);
      x = (*cross_attention_)(x, detail::probed(probes.cross_attention.input, x), pass, probes.cross_attention.output,
                              memory->states, cross);
    }
    x = detail::probed(probes.residual_mid, x);
    if (probes.narrow && !parallel_) probes.narrow(x);
    x = feed_forward_(x, detail::probed(probes.feed_forward_input, parallel_ ? entering : x), pass,
                      probes.feed_forward_output, probes.feed_forward_hidden);
    x = detail::probed(probes.residual_post, x);
    if (probes.narrow && parallel_) probes.narrow(x);
    return x;
  }

  static void equip(auto& options, const Pass<Along, T>& pass, AttentionProbes<Along, T>& probes,
                    nn::KeyValueCache<T>* cache) {
    if (cache) options.cache = cache;
    if (pass.sequences) options.query_sequences = pass.sequences;
    if (pass.attention_dropout) options.dropout = pass.attention_dropout;
    if (probes.head_scale) options.head_scale = probes.head_scale;
    if (probes.record) options.record = &*probes.record;
    if (probes.heads) options.on_heads = std::ref(probes.heads);
    if (probes.queries) options.on_queries = std::ref(probes.queries);
    if (probes.keys) options.on_keys = std::ref(probes.keys);
    if (probes.values) options.on_values = std::ref(probes.values);
  }

  int layer_;
  bool parallel_;
  detail::Residual<nn::MultiHeadAttention<Along, Along, T>, T> self_attention_;
  std::optional<detail::Residual<nn::MultiHeadAttention<Along, Keys, T>, T>> cross_attention_;
  detail::Residual<FeedForward<T>, T> feed_forward_;
};

}  // namespace models
}  // namespace heed
