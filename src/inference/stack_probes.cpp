// From the probes of a Network to those of its typed stacks.
#include <array>
#include <utility>

#include "inference/typed_network.hpp"

namespace heed::inference {
namespace {

using axes::Key;

LayerAttention summarise(const nn::AttentionRecord<float>& record) {
  const auto weights = record.weights->at<Batch>(0);
  LayerAttention layer;
  layer.heads = weights.size<Heads>();
  layer.queries = weights.size<Query>();
  layer.keys = weights.size<Key>();
  layer.weights = weights.to_vector();
  if (!record.values) return layer;

  // The length of a weighted sum of the heads' vectors follows from their dot products with each other.
  const auto values = record.values->at<Batch>(0);
  const auto dots = einsum<"heads key model, other=heads key model -> key heads other">(values, values);
  const auto squares = einsum<"heads query key, key heads other, other query key -> query key">(
      weights, dots, rename<"heads -> other">(weights));
  layer.value_norms = sqrt(sum<Model>(values * values)).to_vector();
  layer.contributions = sqrt(maximum(squares, 0.0F)).to_vector();
  return layer;
}

/// For each layer with an ablated head, a factor for each of its heads.
std::map<Place, Tensor<const float, Heads>> head_scales(const std::vector<HeadId>& ablated, int heads) {
  std::map<Place, std::vector<float>> factors;
  for (const HeadId& id : ablated) factors.try_emplace({id.kind, id.layer}, heads, 1.0F).first->second[id.head] = 0;
  std::map<Place, Tensor<const float, Heads>> scales;
  for (const auto& [place, each] : factors) scales.emplace(place, Tensor<float, Heads>::from(each, Heads(heads)));
  return scales;
}

/// Has `probe` call `added` after what it calls already.
template <class X>
void append_probe(models::Probe<X>& probe, const std::function<void(Activations&)>& added, bool has_heads) {
  probe = [earlier = probe, added, has_heads](X& x) {
    if (earlier) earlier(x);
    auto seen = has_heads ? viewed_as<Activations>(x, {0, 2, 1, 3}) : viewed_as<Activations>(x, {0, 1, -1, 2});
    added(seen);
    x = has_heads ? viewed_as<X>(seen, {0, 2, 1, 3}) : viewed_as<X>(seen, {0, 1, 3});
  };
}

/// `positions` is that of each token, or all zeros if the intervention names none.
void intervene(const Intervention& change, Activations& x, const Tensor<const Token, Batch, Seq>& positions) {
  const auto heads = x.axis<Heads>();
  const auto features = x.axis<Feature>();
  const auto values = change.values.empty() ? Tensor<float, Heads, Feature>(heads, features)
                                            : Tensor<float, Heads, Feature>::from(change.values, heads, features);
  const auto is_head = arange(heads) * int{change.head.has_value()} == change.head.value_or(0);
  const auto is_chosen =
      repeat<"batch seq -> batch seq heads">(positions == change.position.value_or(0), heads) && is_head;
  x = where(!is_chosen, x, (change.adds ? x : x * 0.0F) + values);
}

}  // namespace

template <class Along>
StackProbes<Along>::StackProbes(const Probes& probes, AttentionKind stack, int heads) {
  for (const auto& [place, scale] : head_scales(probes.conditions.ablated, heads)) {
    if (stack_of(place.kind) == stack) attention_at(place).head_scale = scale;
  }
  for (const auto& [place, map] : probes.maps) {
    if (stack_of(place.kind) != stack) continue;
    auto& record = attention_at(place).record = nn::AttentionRecord<float>{.with_values = probes.norms};
    // Each layer's record is summed up at once, so the pass holds only one.
    attention_at(place).output = [&record, to = map](auto&) { *to = summarise(*std::exchange(record, {})); };
  }
  // The first layer lengthens the cache, so the position of the pass's first token is noted before.
  pass.embeddings = [this](auto&) { first_ = pass.first(); };
  for (const Intervention& change : probes.conditions.interventions) {
    if (stack_of(change.site.kind) != stack) continue;
    attach(change.site, [this, &change](Activations& x) {
      if (change.position) return intervene(change, x, positions_of(change.site, x));
      intervene(change, x, Tensor<Token, Batch, Seq>(x.axis<Batch>(), x.axis<Seq>()));
    });
  }
  for (const auto& [site, probe] : probes.sites) {
    if (stack_of(site.kind) == stack) attach(site, std::cref(probe));
  }
  for (const auto& [place, states] : probes.starts) {
    if (place.kind != stack) continue;
    pass.residual = rename<Seq, Along>(states);
    pass.first_layer = place.layer;
  }
}

template <class Along>
models::AttentionProbes<Along>& StackProbes<Along>::attention_at(const Place& place) {
  auto& block = blocks[place.layer];
  return place.kind == AttentionKind::cross ? block.cross_attention : block.self_attention;
}

template <class Along>
void StackProbes<Along>::attach(const ProbeSite& site, const std::function<void(Activations&)>& probe) {
  using enum ProbePoint;
  auto& block = blocks[site.layer];
  auto& attention = attention_at({site.kind, site.layer});
  if (site.point == heads) return append_probe(attention.heads, probe, true);
  if (site.has_heads())
    return append_probe(site.point == queries ? attention.queries
                        : site.point == keys  ? attention.keys
                                              : attention.values,
                        probe, true);
  if (site.point == feed_forward_hidden) return append_probe(block.feed_forward_hidden, probe, false);
  const std::map<ProbePoint, models::Probe<models::States<Along>>*> others{
      {embeddings, &pass.embeddings},
      {residual_pre, &block.residual_pre},
      {attention_input, &attention.input},
      {attention_output, &attention.output},
      {residual_mid, &block.residual_mid},
      {feed_forward_input, &block.feed_forward_input},
      {feed_forward_output, &block.feed_forward_output},
      {residual_post, &block.residual_post}};
  append_probe(*others.at(site.point), probe, false);
}

// The last feed-forward layer may get just a decoder's last position, or the first of each text that is classified.
template <class Along>
Tensor<const Token, Batch, Seq> StackProbes<Along>::positions_of(const ProbeSite& site, const Activations& x) const {
  const auto length = x.axis<Seq>();
  const auto in_each_row = [&](const auto& row) {
    return repeat<"seq -> batch seq">(cast<Token>(row), x.axis<Batch>());
  };
  if (side_of(site) != stack_of(site.kind)) return in_each_row(arange(length));
  if (pass.sequences != nullptr) {
    const nn::Sequences& packed = site.has_heads() ? pass.sequences->whole() : *pass.sequences;
    return packed.tokens() == length.size() ? in_each_row(packed.positions<Seq>()) : in_each_row(arange(length) * 0);
  }
  if (!pass.positions) return in_each_row(arange(length) + first_);
  const auto given = rename<Along, Seq>(*pass.positions);
  return slice<Seq>(given, given.template size<Seq>() - length.size(), given.template size<Seq>());
}

template class StackProbes<Seq>;
template class StackProbes<axes::Source>;
template class StackProbes<axes::Target>;

}  // namespace heed::inference
