// Scaled dot-product attention: its definition, and the same as one fused step.
#pragma once

#include <heed/nn/fused_attention.hpp>

namespace heed::nn {

namespace definition {

/// What the fused step computes, in ordinary operations. Copy it to write an attention of your own.
template <class T>
PerHead<T, axes::Query> scaled_dot_product_attention(const PerHead<T, axes::Query>& q,
                                                     const std::type_identity_t<PerHead<T, axes::Key>>& k,
                                                     const std::type_identity_t<PerHead<T, axes::Key>>& v,
                                                     const Scoring<T>& scoring) {
  using namespace axes;
  const Query queries = q.template axis<Query>();
  const Key keys = k.template axis<Key>();
  const Index first = keys.size() - queries.size();
  const auto head_of_group = arange(q.template axis<Heads>()) / (q.template size<Heads>() / k.template size<Heads>());
  const auto behind = repeat<"query -> query key">(arange(queries) + first, keys) - arange(keys);
  const T never = -std::numeric_limits<T>::infinity(), lowest = std::numeric_limits<T>::lowest();

  auto scores = scoring.scale_for(q.template axis<HeadDim>()) *
                einsum<"batch heads query head_dim, batch heads key head_dim -> batch heads query key">(
                    q, select<Heads>(k, head_of_group));
  if (scoring.cap > 0) scores = scoring.cap * tanh(scores / scoring.cap);
  if (scoring.query_sequences) {
    const auto query_at = scoring.query_sequences->template positions<Query>();
    const auto key_at = scoring.key_sequences->template positions<Key>();
    if (scoring.bias) scores = scores + select<Key>(select<Query>(maximum(*scoring.bias, lowest), query_at), key_at);
    const auto sequence = repeat<"query -> query key">(cumsum<Query>(query_at == 0), keys);
    scores = where(sequence == cumsum<Key>(key_at == 0), scores, never);
  } else if (scoring.bias) {
    scores = scores + maximum(*scoring.bias, lowest);
  }
  if (scoring.mask) scores = where(scoring.mask->over(q.template axis<Batch>(), queries, keys), scores, lowest);
  if (scoring.causal) scores = where(behind >= 0, scores, never);
  if (scoring.window > 0) scores = where(abs(behind) < scoring.window, scores, never);
  if (scoring.documents) {
    const auto own =
        repeat<"batch query -> batch query key">(select<Key>(*scoring.documents, arange(queries) + first), keys);
    scores = where(own == *scoring.documents, scores, never);
  }
  auto weights = softmax<Key>(scores);
  if (scoring.weights) *scoring.weights = weights.value();
  if (scoring.dropout) weights = (*scoring.dropout)(weights);
  return einsum<"batch heads query key, batch heads key head_dim -> batch heads query head_dim">(
      weights, select<Heads>(v, head_of_group));
}

}  // namespace definition

/// softmax(q kᵀ / √head_dim + bias) v, for each head. `q` is `batch heads query head_dim`, and `k` and `v` are
/// `batch heads key head_dim`; they may have fewer heads than `q`, each for a group of neighbours.
template <AnyTensor Q, AnyTensor K, AnyTensor V, class T = typename Q::value_type>
PerHead<T, axes::Query> scaled_dot_product_attention(const Q& q, const K& k, const V& v,
                                                     const std::type_identity_t<Scoring<T>>& scoring = {}) {
  using namespace detail;
  return fused_attention(with_dense_depth<T, axes::Query>(as_var(q)), with_dense_depth<T, axes::Key>(as_var(k)),
                         with_dense_depth<T, axes::Key>(as_var(v)), scoring);
}

}  // namespace heed::nn
