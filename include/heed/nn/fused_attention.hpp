// From typed queries, keys and values to the jobs of the attention kernels.
#pragma once

#include <tuple>

#include <heed/backend/portable/attention.hpp>
#include <heed/nn/attention_options.hpp>
#include <heed/nn/features.hpp>

namespace heed::detail {

/// Kernels take any strides but along `head_dim`. Their threads must not add to the same element of a gradient.
template <class T, class Positions>
nn::PerHead<T, Positions> with_dense_depth(const nn::PerHead<T, Positions>& x) {
  const bool is_dense = laid_out(raw(x), [](const Layout& layout) { return layout[3].stride == 1; });
  if (is_dense && !(raw(x).node && raw(x).slot.repeats())) return x;
  return {Trusted(), copied(raw(x))};
}

template <class Element, class T>
HeadRows<Element> head_rows(const Array<T>& x) {
  return {x.address(), x.layout[0].stride, x.layout[1].stride, x.layout[2].stride};
}

/// For a `heads query key` bias or its gradient, which may be absent.
template <class Element, class T>
HeadRows<Element> bias_rows(const Array<T>& x) {
  return {x.address(), 0, x.layout[1].size * x.layout[2].size, x.layout[2].size};
}

/// `batch query heads head_dim` as `batch heads query head_dim`.
template <class Raw>
Raw heads_first(const Raw& x) {
  Dims order;
  for (const int dim : {0, 2, 1, 3}) order.push(dim);
  return permuted(x, order);
}

/// Throws ShapeError unless `x` has these sizes.
template <class X, class... Axes>
void expect_axes(std::string_view operation, const X& x, Axes... axes) {
  (expect_size(operation, Axes::name, axes.size(), x.template size<Axes>()), ...);
}

/// The number of query heads for each head of keys and values.
inline Index group_size(std::string_view operation, Index heads, Index key_heads) {
  if (heads == key_heads) return 1;
  if (heads > 0 && key_heads > 0 && heads % key_heads == 0) return heads / key_heads;
  throw_shape_error(operation, axes::Heads::name,
                    "has size " + std::to_string(heads) + " for queries, which is no multiple of the " +
                        std::to_string(key_heads) + " for keys");
}

/// One run of the attention kernel, with the arrays that its job points into.
template <class T>
struct AttentionRun {
  Attention<T> job;
  Array<bool> visible;
  Array<std::int32_t> documents, query_offsets, key_offsets;
  DropoutCall dropout;
  Traced<T> bias;
  Array<T> out;

  /// Prepares all but the keys and values. `out` has the heads inside, so that merging them copies nothing.
  AttentionRun(const nn::PerHead<T, axes::Query>& q, axes::Key keys, Index key_heads, const nn::Scoring<T>& scoring) {
    using namespace axes;
    const auto batch = q.template axis<Batch>();
    const auto heads = q.template axis<Heads>();
    const auto queries = q.template axis<Query>();
    const auto depth = q.template axis<HeadDim>();
    if (scoring.window < 0) throw UsageError("attention: the window cannot be negative");
    if (scoring.causal || scoring.window > 0 || scoring.documents) {
      expect_range(scoring.causal ? "causal attention" : "attention", Key::name, keys.size(), 0, queries.size());
    }
    if (scoring.mask) visible = raw(scoring.mask->over(batch, queries, keys));
    if (scoring.documents) {
      expect_axes("attention", *scoring.documents, batch, keys);
      documents = dense(raw(*scoring.documents));
    }
    const nn::Sequences* packed = scoring.query_sequences;
    if (packed || scoring.key_sequences) take_offsets(scoring, raw(q).value.layout, keys);
    const Index sequences = packed ? packed->count() : batch.size();
    const Query most_queries(packed ? packed->longest() : queries.size());
    const Key most_keys(packed ? scoring.key_sequences->longest() : keys.size());
    if (scoring.bias) {
      expect_axes("attention", *scoring.bias, heads, most_queries, most_keys);
      bias = dense(raw(*scoring.bias));
    }
    if (scoring.dropout && scoring.dropout->rate() > 0) dropout = scoring.dropout->next(Trusted(), sequences);
    out = Array<T>::uninitialised(sizes_of(batch, queries, heads, depth));
    job = {.batch = sequences,
           .heads = heads.size(),
           .queries = most_queries.size(),
           .keys = most_keys.size(),
           .depth = depth.size(),
           .q = head_rows<const T>(raw(q).value),
           .out = head_rows<T>(heads_first(out)),
           .scale = scoring.scale_for(depth),
           .causal = scoring.causal,
           .visible = {visible.address(), visible.layout[0].stride, 0, visible.layout[1].stride},
           .bias = bias_rows<const T>(bias.value),
           .group = group_size("attention", heads.size(), key_heads),
           .window = scoring.window,
           .documents = documents.address(),
           .dropout = dropout.draw,
           .query_offsets = query_offsets.address(),
           .key_offsets = key_offsets.address(),
           .cap = scoring.cap};
    if (!scoring.weights) return;
    const auto weights = Array<T>::uninitialised(sizes_of(batch, heads, queries, keys));
    job.weights = weights.address();
    scoring.weights->emplace(Trusted(), weights);
  }

 private:
  void take_offsets(const nn::Scoring<T>& scoring, const Layout& q, axes::Key keys) {
    const nn::Sequences *of_queries = scoring.query_sequences, *of_keys = scoring.key_sequences;
    if (!of_queries || !of_keys || of_queries->count() != of_keys->count())
      throw UsageError("attention: packed queries and keys need the same number of sequences");
    if (scoring.mask || scoring.weights || scoring.documents)
      throw UsageError(
          "attention: packed sequences take no mask or documents, and record no weights; pad them instead");
    if ((scoring.causal || scoring.window > 0) && of_queries != of_keys)
      throw UsageError("attention: to be causal or have a window, packed queries and keys must be the same sequences");
    query_offsets = of_queries->offsets("attention", q, 2);
    key_offsets = of_keys->offsets("attention", row_major(sizes_of(axes::Batch(1), keys)), 1);
  }
};

/// The job points into the arrays that follow it.
template <class T>
struct AttentionVjp {
  Attention<T> job;
  std::array<Sink<T>, 4> sinks;  ///< of queries, keys, values and bias
  std::array<Saved<T>, 4> saved;
  Saved<bool> visible;
  Saved<std::int32_t> documents;
  Array<std::int32_t> query_offsets, key_offsets;
  nn::Dropout dropout;  ///< as it was before this call

  void operator()(const Array<T>& dy) const {
    // These too must be as they were.
    static_cast<void>(*saved[3]), static_cast<void>(*visible), static_cast<void>(*documents);
    std::array<Array<T>, 3> to;
    for (int i = 0; i < 3; ++i) to[i] = gradient_or_spare(sinks[i], (*saved[i]).sizes());
    launch(AttentionBackward<T>{job, head_rows<const T>(heads_first(dy)), head_rows<T>(to[0]), head_rows<T>(to[1]),
                                head_rows<T>(to[2]), bias_rows<T>(sinks[3] ? sinks[3].zeroed() : Array<T>())});
  }
};

template <class T>
nn::PerHead<T, axes::Query> fused_attention(const nn::PerHead<T, axes::Query>& query,
                                            const nn::PerHead<T, axes::Key>& key,
                                            const nn::PerHead<T, axes::Key>& value, const nn::Scoring<T>& scoring) {
  using namespace axes;
  const auto batch = query.template axis<Batch>();
  const auto depth = query.template axis<HeadDim>();
  expect_axes("attention", key, batch, depth);
  expect_axes("attention", value, batch, key.template axis<Heads>(), key.template axis<Key>(), depth);
  const nn::Dropout dropout = scoring.dropout ? *scoring.dropout : nn::Dropout();
  AttentionRun<T> run(query, key.template axis<Key>(), key.template size<Heads>(), scoring);
  const Traced<T>&q = raw(query), &k = raw(key), &v = raw(value);
  run.job.k = head_rows<const T>(k.value);
  run.job.v = head_rows<const T>(v.value);
  launch(run.job);
  const Traced<T> out = record<T>(run.out, {&q, &k, &v, &run.bias}, [&] {
    return AttentionVjp<T>{run.job,
                           {q.sink(), k.sink(), v.sink(), run.bias.sink()},
                           {q.value, k.value, v.value, run.bias.value},
                           run.visible,
                           run.documents,
                           run.query_offsets,
                           run.key_offsets,
                           dropout};
  });
  return {Trusted(), heads_first(out)};
}

}  // namespace heed::detail
