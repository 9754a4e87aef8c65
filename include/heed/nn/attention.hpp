// Scaled dot-product attention as one step.
#pragma once

#include <optional>

#include <heed/backend/portable_attention.hpp>
#include <heed/nn/features.hpp>

namespace heed {
namespace nn {

template <class T, class Positions>
using PerHead = Var<T, axes::Batch, axes::Heads, Positions, axes::HeadDim>;

template <class T>
using AttentionWeights = Tensor<T, axes::Batch, axes::Heads, axes::Query, axes::Key>;

/// How queries and keys make weights.
template <class T = float>
struct Scoring {
  T scale = 1;
  /// No query sees a later key. With fewer queries than keys, the queries are the last positions.
  bool causal = false;
  /// False hides a key. A query whose keys are all hidden weighs them equally.
  std::optional<Tensor<const bool, axes::Batch, axes::Key>> mask{};
  std::optional<Var<T, axes::Heads, axes::Query, axes::Key>> bias{};
  /// Receives the weights.
  std::optional<AttentionWeights<T>>* weights = nullptr;
};

}  // namespace nn

namespace detail {

/// Kernels take any strides but along the last dimension.
template <class T>
Traced<T> with_dense_depth(const Traced<T>& x) {
  return laid_out(x, [](const Layout& layout) { return layout[3].stride == 1; }) ? x : copied(x);
}

template <class Element, class T>
PerHead<Element> per_head(const Array<T>& x) {
  return {x.data(), x.layout[0].stride, x.layout[1].stride, x.layout[2].stride};
}

/// `batch query heads depth` as `batch heads query depth`.
template <class Raw>
Raw heads_first(const Raw& x) {
  Dims order;
  for (const int dim : {0, 2, 1, 3}) order.push(dim);
  return permuted(x, order);
}

/// One run of the attention kernel, with the arrays that its job points into.
template <class T>
struct AttentionRun {
  Attention<T> job;
  Array<bool> visible;
  Traced<T> bias;
  Array<T> weights, out;

  /// Prepares all but the keys and values. `out` has the heads inside, so that merging them copies nothing.
  AttentionRun(const Array<T>& q, Index keys, const nn::Scoring<T>& scoring) {
    using namespace axes;
    const Batch batch(q.layout[0].size);
    const Heads heads(q.layout[1].size);
    const Query queries(q.layout[2].size);
    const HeadDim depth(q.layout[3].size);
    if (scoring.causal) expect_range("causal attention", Key::name, keys, 0, queries.size());
    if (scoring.mask) {
      expect_size("attention", Batch::name, batch.size(), scoring.mask->template size<Batch>());
      expect_size("attention", Key::name, keys, scoring.mask->template size<Key>());
      visible = dense(raw(*scoring.mask));
    }
    if (scoring.bias) {
      expect_size("attention", Heads::name, heads.size(), scoring.bias->template size<Heads>());
      expect_size("attention", Query::name, queries.size(), scoring.bias->template size<Query>());
      expect_size("attention", Key::name, keys, scoring.bias->template size<Key>());
      bias = dense(raw(*scoring.bias));
    }
    out = Array<T>::uninitialised(sizes_of(batch, queries, heads, depth));
    job = {batch.size(),
           heads.size(),
           queries.size(),
           keys,
           depth.size(),
           per_head<const T>(q),
           {},
           {},
           per_head<T>(heads_first(out)),
           scoring.scale,
           scoring.causal,
           data_or_null(visible),
           data_or_null(bias.value)};
    if (scoring.weights) scoring.weights->emplace(Trusted(), keep_weights());
  }

  const Array<T>& keep_weights() {
    using namespace axes;
    if (!weights) {
      weights =
          Array<T>::uninitialised(sizes_of(Batch(job.batch), Heads(job.heads), Query(job.queries), Key(job.keys)));
    }
    job.weights = weights.data();
    return weights;
  }
};

template <class T>
Traced<T> attended(const Traced<T>& q, const Traced<T>& k, const Traced<T>& v, const nn::Scoring<T>& scoring) {
  const Shape& key_shape = nn::PerHead<T, axes::Key>::shape_constant;
  for (int dim = 0; dim < 4; ++dim) {
    const Index size = k.value.layout[dim].size;
    expect_size("attention", key_shape.leaves[dim].name, size, v.value.layout[dim].size);
    if (dim != 2) expect_size("attention", key_shape.leaves[dim].name, q.value.layout[dim].size, size);
  }
  AttentionRun<T> run(q.value, k.value.layout[2].size, scoring);
  run.job.k = per_head<const T>(k.value);
  run.job.v = per_head<const T>(v.value);
  const std::array<const Traced<T>*, 4> inputs{&q, &k, &v, &run.bias};
  if (needs_gradient<T>(inputs)) run.keep_weights();
  launch(run.job);
  return heads_first(record<T>(run.out, inputs, [&] {
    return [job = run.job, sinks = std::array{q.sink(), k.sink(), v.sink()}, d_bias = run.bias.sink(),
            saved = std::array{Saved(q.value), Saved(k.value), Saved(v.value), Saved(run.weights)},
            visible = Saved(run.visible)](const Array<T>& dy) {
      // The job points into these, which must be as they were.
      static_cast<void>(*saved[3]), static_cast<void>(*visible);
      std::array<Array<T>, 3> to;
      for (int i = 0; i < 3; ++i) to[i] = gradient_or_spare(sinks[i], (*saved[i]).sizes());
      launch(AttentionBackward<T>{job, per_head<const T>(heads_first(dy)), per_head<T>(to[0]), per_head<T>(to[1]),
                                  per_head<T>(to[2]), d_bias ? d_bias.zeroed().data() : nullptr});
    };
  }));
}

}  // namespace detail

namespace nn {

/// softmax(scale q kᵀ + bias) v, for each head.
template <class T>
PerHead<T, axes::Query> attention(const PerHead<T, axes::Query>& q,
                                  const std::type_identity_t<PerHead<T, axes::Key>>& k,
                                  const std::type_identity_t<PerHead<T, axes::Key>>& v, const Scoring<T>& scoring) {
  using detail::raw;
  return {detail::Trusted(),
          attended(with_dense_depth(raw(q)), with_dense_depth(raw(k)), with_dense_depth(raw(v)), scoring)};
}

}  // namespace nn
}  // namespace heed
