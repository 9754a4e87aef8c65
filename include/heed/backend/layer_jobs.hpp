// The jobs of layers. Each is a whole operation, as plain data; rows are dense unless a stride is given.
#pragma once

#include <cmath>
#include <cstdint>

#include <heed/backend/activation.hpp>
#include <heed/backend/hash.hpp>
#include <heed/backend/tensor_jobs.hpp>

// Last, since other headers undefine its macro.
#include <heed/backend/host_device.inc>

namespace heed::detail {

/// sums[columns] += the rows of x.
template <class T>
struct SumRows {
  Index rows = 0, columns = 0;
  const T* x = nullptr;
  Index x_stride = 0;
  T* sums = nullptr;
};

/// y = (x - mean) * scale * gain + bias, where scale = 1 / √(variance + epsilon). Without a bias this is RMS norm, and
/// the mean is taken as 0. `moments` receives each row's mean and scale.
template <class T>
struct Norm {
  Index rows = 0, columns = 0;
  const T *x = nullptr, *gain = nullptr, *bias = nullptr;
  T epsilon = 0;
  T *y = nullptr, *moments = nullptr;
};

/// Adds to `d_gain` and `d_bias` (null for RMS norm), and to `dx` if `accumulate`.
template <class T>
struct NormBackward {
  Index rows = 0, columns = 0;
  const T *x = nullptr, *gain = nullptr, *moments = nullptr, *dy = nullptr;
  T *dx = nullptr, *d_gain = nullptr, *d_bias = nullptr;
  bool accumulate = false;
};

/// y = f(x), and f'(x) if there is room for `slopes`. Or, given `dy`, y = slope dy + `base` (which may be null, or
/// `y`), where `x` holds those slopes, or for ReLU its output.
template <class T>
struct Activate {
  Activation function = Activation::relu;
  Index count = 0;
  const T* x = nullptr;
  T* y = nullptr;
  const T *dy = nullptr, *base = nullptr;
  T* slopes = nullptr;
  const T* gate = nullptr;  ///< if there is one, it multiplies `y` and `slopes`
  T* ungated = nullptr;     ///< then this may receive f(x)
};

/// Which elements dropout keeps. That depends on a seed, on the number of the call and on an element's place alone, so
/// the backward pass finds the same mask.
struct DropoutDraw {
  float rate = 0;
  const std::uint64_t* seeds = nullptr;  ///< on the device
  Index count = 1;                       ///< one seed for all, or one for each sequence
  std::uint64_t call = 0;

  HEED_HOST_DEVICE std::uint64_t key(Index sequence) const { return random_bits(seeds[sequence], call); }
};

/// y = base + x / (1 - rate) where an element is kept, and y = base elsewhere; `base` may be null, or `y`. With a rate
/// of 0 it needs no seeds.
template <class T>
struct Dropout {
  Index count = 0;
  const T *x = nullptr, *base = nullptr;
  T* y = nullptr;
  DropoutDraw draw{};
  /// For packed sequences, the token at which each starts and then the end. Without them, all are equally long.
  const std::int32_t* offsets = nullptr;
  Index width = 1;  ///< the elements of a token
};

/// A `batch heads position depth` array whose depth is dense.
template <class T>
struct HeadRows {
  T* data = nullptr;
  Index batch_stride = 0, head_stride = 0, stride = 0;

  HEED_HOST_DEVICE T* at(Index batch, Index head, Index position = 0) const {
    return data + batch * batch_stride + head * head_stride + position * stride;
  }
  HEED_HOST_DEVICE HeadRows from(Index position) const {
    return {data + position * stride, batch_stride, head_stride, stride};
  }
};

/// cap × tanh(x / cap), or `x` itself if `cap` is 0.
template <class T>
HEED_HOST_DEVICE T soft_capped(T x, T cap) {
  return cap > 0 ? cap * std::tanh(x / cap) : x;
}

/// The derivative of that, from its result.
template <class T>
HEED_HOST_DEVICE T soft_cap_slope(T capped, T cap) {
  return cap > 0 ? 1 - capped / cap * (capped / cap) : 1;
}

/// out = softmax(scale q kᵀ + bias) v for each head. A hidden key gets no weight, unless all are hidden: then all get
/// the same. The queries are the last positions. A key that `causal`, `window` or `documents` rules out gets none.
template <class T>
struct Attention {
  Index batch = 0, heads = 0, queries = 0, keys = 0, depth = 0;
  HeadRows<const T> q{}, k{}, v{};
  HeadRows<T> out{};
  T scale = 1;
  bool causal = false;
  HeadRows<const bool> visible{};           ///< `batch query key`, optional; the stride of queries is mostly 0
  HeadRows<const T> bias{};                 ///< `heads query key`, optional
  const std::int32_t* rows = nullptr;       ///< `batch key`, optional: the batch row of `k` and `v` that holds each key
  T* weights = nullptr;                     ///< `batch heads query key`, optional; before dropout
  Index group = 1;                          ///< so many neighbouring heads share a head of `k` and `v`
  Index window = 0;                         ///< a key must be fewer positions away than this; 0 for any distance
  const std::int32_t* documents = nullptr;  ///< `batch key`, optional: a key must have the number of the query's own
  DropoutDraw dropout{};
  Index dropout_first = 0;  ///< the place of the first weight in its mask
  /// For packed sequences, where each starts in `q` and `out`, and in `k` and `v`, and then the end. `batch` counts
  /// them, and `queries` and `keys` are the greatest lengths. They take no `visible`, `rows`, `weights` or `documents`.
  const std::int32_t *query_offsets = nullptr, *key_offsets = nullptr;
  T cap = 0;  ///< of scale q kᵀ, as for `soft_capped`

  HEED_HOST_DEVICE bool hides(Index b, Index query, Index key) const {
    return visible.data != nullptr && !visible.at(b, 0, query)[key];
  }

  /// One of the packed sequences as a batch of its own.
  HEED_HOST_DEVICE Attention sequence(Index b) const {
    Attention one = *this;
    one.batch = 1;
    one.query_offsets = one.key_offsets = nullptr;
    one.queries = query_offsets[b + 1] - query_offsets[b];
    one.keys = key_offsets[b + 1] - key_offsets[b];
    one.q = q.from(query_offsets[b]);
    one.out = out.from(query_offsets[b]);
    one.k = k.from(key_offsets[b]);
    one.v = v.from(key_offsets[b]);
    if (dropout.count == 1) one.dropout_first = b * heads * queries * keys;
    if (dropout.count > 1) one.dropout = {dropout.rate, dropout.seeds + b, 1, dropout.call};
    return one;
  }

  HEED_HOST_DEVICE Index position(Index query) const { return query + keys - queries; }

  /// The row of `k` or of `v` for a key of a query's head.
  HEED_HOST_DEVICE const T* key_row(const HeadRows<const T>& x, Index b, Index h, Index key) const {
    return x.at(rows ? rows[b * keys + key] : b, h / group, key);
  }

  HEED_HOST_DEVICE bool rules_out(Index b, Index query, Index key) const {
    const Index at = position(query);
    return (causal && key > at) || (window > 0 && (key <= at - window || key >= at + window)) ||
           (documents && documents[b * keys + key] != documents[b * keys + at]);
  }
};

/// Turns each pair (x[i], x[i + pairs]) by `direction` times its angle. Turning back is the backward pass.
template <class T>
struct Rotate {
  Index batch = 0, heads = 0, positions = 0, pairs = 0;
  HeadRows<const T> x;
  HeadRows<T> y;
  const T *cosines = nullptr, *sines = nullptr;  ///< `position pair`
  T direction = 1;
  bool accumulate = false;
};

/// Adds to the gradients, none of which repeats. `forward` is the job as it ran, without `rows`; its weights are
/// computed again.
template <class T>
struct AttentionBackward {
  Attention<T> forward;
  HeadRows<const T> d_out;
  HeadRows<T> dq, dk, dv;
  HeadRows<T> d_bias{};

  HEED_HOST_DEVICE AttentionBackward sequence(Index b) const {
    const Index query = forward.query_offsets[b], key = forward.key_offsets[b];
    return {forward.sequence(b), d_out.from(query), dq.from(query), dk.from(key), dv.from(key), d_bias};
  }
};

/// The label-smoothed cross entropy of softmax(x weightᵀ + bias), summed into `loss` over the rows whose target is not
/// -1. Adds `scale` times its gradient to `dx`, `d_weight` and `d_bias`. It fails on a target that is no class.
template <class T>
struct CrossEntropy {
  Index rows = 0, width = 0, classes = 0;
  const T *x = nullptr, *weight = nullptr, *bias = nullptr;
  const Index* targets = nullptr;
  T smoothing = 0, scale = 1;
  T *dx = nullptr, *d_weight = nullptr, *d_bias = nullptr;  ///< the last two are null for a frozen layer
  double* loss = nullptr;
  /// If not 0, row i and row i + rows / 2 have one target, and the gradient of the logits of each gains this multiple
  /// of its probabilities minus the other's. `loss` does not count that term.
  T r_drop = 0;
  std::string_view axis{};  ///< of the classes, for messages
  T cap = 0;                ///< of the logits, as for `soft_capped`; not with `r_drop`
};

/// Any of three results of log_softmax(x weightᵀ + bias). Just `all` needs room for the logits of every row.
template <class T>
struct ScanLogits {
  Index rows = 0, width = 0, classes = 0;
  const T *x = nullptr, *weight = nullptr, *bias = nullptr;
  const PackedMatrix* packed = nullptr;  ///< in place of `weight`
  Index count = 0;                       ///< the best of each row, in descending order and the lower first among equals
  T* best = nullptr;
  std::int32_t* best_class = nullptr;
  const Index* targets = nullptr;  ///< as for CrossEntropy
  T* of_targets = nullptr;         ///< 0 where the target is -1
  T* all = nullptr;
  std::string_view axis{};
  T cap = 0;
};

/// Draws from softmax(scores / temperature), narrowed by top-k, top-p and min-p in that order. A row whose greatest
/// score is not finite gives the first such class, where NaN counts as the greatest.
template <class T>
struct Sample {
  Index rows = 0, columns = 0;
  const T* scores = nullptr;
  const double* uniform = nullptr;  ///< for each row, a number in [0, 1)
  T temperature = 1;
  Index top_k = 0;  ///< 0 keeps all
  T top_p = 1, min_p = 0;
  std::int32_t* chosen = nullptr;  ///< for each row
  T* chosen_score = nullptr;       ///< for each row, as it stands in `scores`
};

}  // namespace heed::detail

#undef HEED_HOST_DEVICE
