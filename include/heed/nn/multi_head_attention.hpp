// The attention layer of "Attention Is All You Need".
#pragma once

#include <functional>

#include <heed/nn/key_value_cache.hpp>
#include <heed/nn/linear.hpp>
#include <heed/nn/norm.hpp>

namespace heed {
namespace detail {

/// What a probe leaves of `x`, which must keep its sizes.
template <class X>
X probed(const std::function<void(X&)>& probe, const std::type_identity_t<X>& x) {
  X result = x;
  if (!probe) return result;
  probe(result);
  expect_same_sizes("a probe's value must have the sizes of the one that it replaces", x, result);
  return result;
}

/// Whether `X` is `batch Queries model`, and `Memory` is `batch Keys model`.
template <class X, class Queries, class Memory, class Keys>
struct AttentionInputs {
  static constexpr Plan plan = []() -> Plan {
    const Shape& queries = shape_of<axes::Batch, Queries, axes::Model>;
    const Shape& keys = shape_of<axes::Batch, Keys, axes::Model>;
    const Fault fault = compare(queries, X::shape_constant);
    if (!fault) return {compare(keys, Memory::shape_constant)};
    const bool swapped = !compare(keys, X::shape_constant) && !compare(queries, Memory::shape_constant);
    return {swapped ? broke<attention_inputs_are_swapped>(queries.leaves[1], keys.leaves[1]) : fault};
  }();
};

}  // namespace detail

namespace nn {

struct AttentionShape {
  axes::Model model;
  axes::Heads heads;
  /// By default the heads share out the model's width.
  std::optional<axes::HeadDim> head_dim{};
  Bias bias = Bias::learned;
  /// Whether scores are divided by √head_dim.
  bool scaled = true;
  /// Fewer heads for keys and values than for queries, each shared by a group of neighbours.
  std::optional<axes::Heads> kv_heads{};
  /// Queries, keys and values have a bias whatever `bias` says.
  bool qkv_bias = false;
  /// If set, self-attention passes each head's queries and keys through the RMS norms `q_norm` and `k_norm`.
  std::optional<float> qk_norm_epsilon{};
  /// Those norms take all heads together, with a gain for each feature of each.
  bool qk_norm_across_heads = false;
  /// If not 0, scores are divided by the root of this in place of head_dim's.
  Index score_dim = 0;
  /// As `Scoring::cap`.
  float score_cap = 0;
};

/// What a call of the layer did, beside its output.
template <class T = float>
struct AttentionRecord {
  std::optional<AttentionWeights<T>> weights{};
  /// If `with_values` is set: what each head would add to the output if it gave a key all its weight.
  std::optional<Tensor<T, axes::Batch, axes::Heads, axes::Key, axes::Model>> values{};
  bool with_values = false;
};

template <class Keys, class T = float>
struct AttentionOptions {
  std::optional<AttentionMask<Keys>> mask{};
  bool causal = false;
  /// Added to the scores.
  std::optional<Var<T, axes::Heads, axes::Query, axes::Key>> bias{};
  /// Multiplies each head's output; 0 switches a head off.
  std::optional<Tensor<const T, axes::Heads>> head_scale{};
  /// Self-attention adds its keys to these and attends to all. Cross-attention fills it if it is empty, and from then
  /// on ignores its memory and mask.
  KeyValueCache<T>* cache = nullptr;
  AttentionRecord<T>* record = nullptr;
  /// These three are as in `Scoring`. With a cache, `documents` covers its keys too.
  Index window = 0;
  std::optional<Tensor<const std::int32_t, axes::Batch, Keys>> documents{};
  Dropout* dropout = nullptr;
  /// Self-attention passes its queries and its new keys through this, which may be a `Rotary`.
  std::function<PerHead<T, axes::Seq>(const PerHead<T, axes::Seq>&)> encode_positions{};
  /// Sees each head's output before the heads are merged, and may replace it.
  std::function<void(PerHead<T, axes::Query>&)> on_heads{};
  /// For a packed batch, as in `Scoring`. Self-attention takes the first for its keys too.
  const Sequences *query_sequences = nullptr, *key_sequences = nullptr;
  /// As `on_heads`, for the projections before any norm or position. Keys and values may be replaced by ones that have
  /// a head for each head of queries.
  std::function<void(PerHead<T, axes::Seq>&)> on_queries{}, on_keys{}, on_values{};
};

/// Self-attention along `Queries`, or, if `Keys` is another axis, cross-attention from one to the other. The parameters
/// are those of the Linear layers `qkv` (or `q` and `kv`) and `out`.
template <PlainAxis Queries = axes::Seq, PlainAxis Keys = Queries, class T = float>
class MultiHeadAttention {
  using Batch = axes::Batch;
  using Model = axes::Model;
  using Heads = axes::Heads;
  using HeadDim = axes::HeadDim;
  using Query = axes::Query;
  using Key = axes::Key;
  static constexpr bool self = Queries::name == Keys::name;
  using Seq = axes::Seq;
  using Split = axes::Split;

 public:
  using Options = AttentionOptions<Keys, T>;
  using Output = Var<T, Batch, Queries, Model>;

  MultiHeadAttention(const Scope<T>& scope, const AttentionShape& shape)
      : heads_(shape.heads),
        head_dim_(head_dim_of(shape)),
        scale_(shape.scaled ? 1 / std::sqrt(static_cast<T>(shape.score_dim > 0 ? shape.score_dim : head_dim_.size()))
                            : 1),
        cap_(shape.score_cap),
        norms_across_heads_(shape.qk_norm_across_heads),
        group_(detail::group_size("MultiHeadAttention", heads_.size(), shape.kv_heads.value_or(heads_).size())),
        joint_(scope.along({}, Keys::name) / (self ? "qkv" : "kv"), shape.model,
               {shape.kv_heads.value_or(heads_), Split(self ? group_ + 2 : 2), head_dim_}, qkv_bias(shape)),
        out_(scope.along({}, Queries::name) / "out", {heads_, head_dim_}, shape.model, shape.bias) {
    if (!self)
      query_.emplace(scope.along({}, Queries::name) / "q", shape.model, Merged(heads_, head_dim_), qkv_bias(shape));
    if (self && shape.qk_norm_epsilon) {
      const Index heads = norms_across_heads_ ? heads_.size() : 1, shared = norms_across_heads_ ? heads / group_ : 1;
      q_norm_.emplace(scope / "q_norm", HeadDim(heads * head_dim_.size()), NormKind::rms, *shape.qk_norm_epsilon);
      k_norm_.emplace(scope / "k_norm", HeadDim(shared * head_dim_.size()), NormKind::rms, *shape.qk_norm_epsilon);
    }
    scope.untyped({}).note_attention(Queries::name, Keys::name, heads_.size() * head_dim_.size());
  }

  /// `x` is `batch Queries model`.
  template <AnyTensor X>
  Output operator()(const X& x, const Options& options = {}) const {
    static_assert(self, "heed: cross-attention takes two inputs; pass the memory after the queries' sequence");
    using Check = detail::AttentionInputs<X, Queries, X, Queries>;
    if constexpr (detail::fails<Check> || !self) {
      return (static_cast<void>(sizeof(detail::Diagnostic<Check>)), Output(detail::Trusted(), {}));
    } else {
      const auto parts = project(rename<Queries, Seq>(x), options.query_sequences);
      PerHead<T, Seq> q = rename<"(heads split) -> heads">(
          rearrange<"batch heads split seq head_dim -> batch (heads split) seq head_dim">(
              slice<Split>(parts, 0, group_)));
      q = seen(options.on_queries, q);
      PerHead<T, Seq> k = seen(options.on_keys, at<Split>(parts, group_));
      if (q_norm_) q = normed(*q_norm_, q), k = normed(*k_norm_, k);
      if (options.encode_positions) q = options.encode_positions(q), k = options.encode_positions(k);
      return attend(rename<"seq -> query">(q), k, at<Split>(parts, group_ + 1), options);
    }
  }

  /// Queries come from `x`; keys and values from `memory`, which is `batch Keys model`.
  template <AnyTensor X, AnyTensor Memory>
  Output operator()(const X& x, const Memory& memory, const Options& options = {}) const {
    static_assert(!self,
                  "heed: self-attention takes one input; name a second axis, as in MultiHeadAttention<Target, Source>");
    using Check = detail::AttentionInputs<X, Queries, Memory, Keys>;
    if constexpr (detail::fails<Check> || self) {
      return (static_cast<void>(sizeof(detail::Diagnostic<Check>)), Output(detail::Trusted(), {}));
    } else {
      const auto q = rename<Seq, Query>(seen(
          options.on_queries,
          rearrange<"batch seq (heads head_dim) -> batch heads seq head_dim">((*query_)(rename<Queries, Seq>(x)))));
      if (options.cache && options.cache->length() > 0)
        return merge(options.cache->attend(q, scoring(options)), options);
      const auto parts = project(rename<Keys, Seq>(memory), nullptr);
      return attend(q, seen(options.on_keys, at<Split>(parts, 0)), at<Split>(parts, 1), options);
    }
  }

 private:
  static PerHead<T, Seq> seen(const std::function<void(PerHead<T, Seq>&)>& probe, PerHead<T, Seq> x) {
    if (probe) probe(x);
    return x;
  }

  PerHead<T, Seq> normed(const LayerNorm<HeadDim, T>& norm, const PerHead<T, Seq>& x) const {
    if (!norms_across_heads_) return norm(x);
    const auto merged =
        rename<"(heads head_dim) -> head_dim">(rearrange<"batch heads seq head_dim -> batch seq (heads head_dim)">(x));
    return rearrange<"batch seq model=(heads head_dim) -> batch heads seq head_dim">(
        rename<HeadDim, Model>(norm(merged)), head_dim_);
  }

  static Bias qkv_bias(const AttentionShape& shape) { return shape.qkv_bias ? Bias::learned : shape.bias; }

  static HeadDim head_dim_of(const AttentionShape& shape) {
    if (shape.head_dim) return *shape.head_dim;
    if (shape.heads.size() == 0 || shape.model.size() % shape.heads.size() != 0) {
      detail::throw_shape_error("MultiHeadAttention", Model::name,
                                "has size " + std::to_string(shape.model.size()) + ", which " +
                                    std::to_string(shape.heads.size()) + " heads do not divide");
    }
    return HeadDim(shape.model.size() / shape.heads.size());
  }

  /// For each head of keys: the queries of its group, if this is self-attention, then the key and the value.
  auto project(const auto& x, const Sequences* packed) const {
    const auto parts = joint_(x);
    return rearrange<"batch seq (heads split head_dim) -> batch heads split seq head_dim">(
        packed ? packed->to_whole<Seq>(parts) : parts);
  }

  Scoring<T> scoring(const Options& options) const {
    const Sequences* packed = options.query_sequences;
    if (packed && packed->shares_prefixes() && !(self && options.causal))
      throw UsageError("MultiHeadAttention: sequences can share prefixes only in causal self-attention");
    if (packed) packed = &packed->whole();
    Scoring<T> result{.scale = Scale(scale_),
                      .causal = options.causal,
                      .bias = options.bias,
                      .window = options.window,
                      .dropout = options.dropout,
                      .query_sequences = packed,
                      .key_sequences = self ? packed : options.key_sequences,
                      .cap = cap_};
    if (options.mask) result.mask.emplace(detail::Trusted(), *options.mask);
    if (options.documents) result.documents = rename<Keys, Key>(*options.documents);
    if (options.record) result.weights = &options.record->weights;
    return result;
  }

  Output attend(const PerHead<T, Query>& q, const PerHead<T, Seq>& keys, const PerHead<T, Seq>& values,
                const Options& options) const {
    const auto k = rename<"seq -> key">(keys), v = rename<"seq -> key">(seen(options.on_values, values));
    const Scoring<T> how = scoring(options);
    if (options.record && options.record->with_values) options.record->values = projected(v, options);
    if (options.cache) options.cache->append(k, v, how.mask ? std::optional(how.mask->of_keys()) : std::nullopt);
    return merge(options.cache ? options.cache->attend(q, how) : nn::scaled_dot_product_attention(q, k, v, how),
                 options);
  }

  Output merge(PerHead<T, Query> heads, const Options& options) const {
    if (options.head_scale) heads = heads * *options.head_scale;
    heads = detail::probed(options.on_heads, heads);
    const auto merged = rearrange<"batch heads query head_dim -> batch query (heads head_dim)">(heads);
    const Sequences* packed = options.query_sequences;
    return rename<Query, Queries>(out_(packed ? packed->from_whole<Query>(merged) : merged));
  }

  /// Sends each head's values through the output layer alone, and takes off the bias.
  Tensor<T, Batch, Heads, Key, Model> projected(const PerHead<T, Key>& v, const Options& options) const {
    using Only = Axis<"only">;
    const Only only(heads_.size());
    auto kept = where(repeat<"heads -> only heads">(arange(heads_), only) == arange(only), T{1}, T{0});
    if (options.head_scale) kept = kept * *options.head_scale;
    const auto alone = einsum<"batch heads key head_dim, only heads -> batch only key (heads head_dim)">(
        select<Heads>(v.value(), arange(heads_) / group_), kept);
    const Tensor<T, Merged<Heads, HeadDim>> nothing({heads_, head_dim_});
    return rename<"only -> heads">(out_(alone).value() - out_(nothing).value());
  }

  Heads heads_;
  HeadDim head_dim_;
  T scale_, cap_;
  bool norms_across_heads_;
  Index group_;
  Linear<Model, Merged<Heads, Split, HeadDim>, T> joint_;
  Linear<Merged<Heads, HeadDim>, Model, T> out_;
  std::optional<Linear<Model, Merged<Heads, HeadDim>, T>> query_;
  std::optional<LayerNorm<HeadDim, T>> q_norm_, k_norm_;
};

}  // namespace nn
}  // namespace heed
