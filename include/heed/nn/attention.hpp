// Scaled dot-product attention: its definition, and the same as one fused step.
#pragma once

#include <heed/nn/fused_attention.hpp>

namespace heed::nn {

namespace definition {

/// What `nn::attention` computes, in ordinary operations. Copy it to write an attention of your own.
template <class T>
PerHead<T, axes::Query> attention(const PerHead<T, axes::Query>& q,
                                  const std::type_identity_t<PerHead<T, axes::Key>>& k,
                                  const std::type_identity_t<PerHead<T, axes::Key>>& v, const Scoring<T>& scoring) {
  using namespace axes;
  const Query queries = q.template axis<Query>();
  const Key keys = k.template axis<Key>();
  const Index first = keys.size() - queries.size();
  const auto head_of_group = arange(q.template axis<Heads>()) / (q.template size<Heads>() / k.template size<Heads>());
  const auto behind = repeat<"query -> query key">(arange(queries) + first, keys) - arange(keys);
  const T never = -std::numeric_limits<T>::infinity();

  auto scores = scoring.scale * einsum<"batch heads query head_dim, batch heads key head_dim -> batch heads query key">(
                                    q, select<Heads>(k, head_of_group));
  if (scoring.cap > 0) scores = scoring.cap * tanh(scores / scoring.cap);
  if (scoring.query_sequences) {
    const auto query_at = scoring.query_sequences->template positions<Query>();
    const auto key_at = scoring.key_sequences->template positions<Key>();
    if (scoring.bias) scores = scores + select<Key>(select<Query>(*scoring.bias, query_at), key_at);
    const auto sequence = repeat<"query -> query key">(cumsum<Query>(query_at == 0), keys);
    scores = where(sequence == cumsum<Key>(key_at == 0), scores, never);
  } else if (scoring.bias) {
    scores = scores + *scoring.bias;
  }
  if (scoring.mask) scores = where(*scoring.mask, scores, std::numeric_limits<T>::lowest());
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

/// softmax(scale q kᵀ + bias) v, for each head. It does not divide by √head_dim, as the next function does. `k` and `v`
/// may have fewer heads than `q`, each for a group of neighbours.
template <class T>
PerHead<T, axes::Query> attention(const PerHead<T, axes::Query>& q,
                                  const std::type_identity_t<PerHead<T, axes::Key>>& k,
                                  const std::type_identity_t<PerHead<T, axes::Key>>& v, const Scoring<T>& scoring) {
  return detail::fused_attention(detail::with_dense_depth(q), detail::with_dense_depth(k), detail::with_dense_depth(v),
                                 scoring);
}

/// softmax(q kᵀ / √head_dim) v: the attention of the paper, with the same options.
template <class T>
PerHead<T, axes::Query> scaled_dot_product_attention(const PerHead<T, axes::Query>& q,
                                                     const std::type_identity_t<PerHead<T, axes::Key>>& k,
                                                     const std::type_identity_t<PerHead<T, axes::Key>>& v,
                                                     Scoring<T> scoring = {}) {
  scoring.scale /= std::sqrt(static_cast<T>(q.template size<axes::HeadDim>()));
  return attention(q, k, v, scoring);
}

}  // namespace heed::nn
