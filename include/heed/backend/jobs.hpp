// The untyped work that kernels do. A job is plain data; rows are dense unless a stride is given.
#pragma once

#include <cstdint>
#include <span>

#include <heed/backend/activation.hpp>
#include <heed/backend/index.hpp>

namespace heed::detail {

template <class T>
struct Matrix {
  const T* data = nullptr;
  Index row_stride = 0;
  Index column_stride = 1;

  const T& operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }
  Matrix from(Index row, Index column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// c[m × n] = a[m × k] b[k × n] + bias[n], added to `c` if `accumulate`. Each factor has a stride of 1.
template <class T>
struct Gemm {
  Index m = 0, n = 0, k = 0;
  Matrix<T> a, b;
  T* c = nullptr;
  Index c_stride = 0;
  bool accumulate = false;
  const T* bias = nullptr;
};

/// The right factor of many products, rearranged (and perhaps rounded) once for inference.
class PackedMatrix {
 public:
  /// A product may start at any multiple of this many columns.
  static constexpr Index column_step = 64;
  virtual ~PackedMatrix() = default;
  /// Does `job` with this matrix, from `first_column` on, in place of `job.b`. It never accumulates.
  virtual void multiply(const Gemm<float>& job, Index first_column) const = 0;
  /// Writes the weights of one output, as they were packed.
  virtual void copy_column(Index column, float* to) const = 0;
};

/// sums[columns] += the rows of x.
template <class T>
struct SumRows {
  Index rows = 0, columns = 0;
  const T* x = nullptr;
  Index x_stride = 0;
  T* sums = nullptr;
};

template <class T>
struct Softmax {
  Index rows = 0, columns = 0;
  const T* x = nullptr;
  T* y = nullptr;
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

/// y = base + x / (1 - rate) where an element is kept, and y = base elsewhere; `base` may be null, or `y`. Whether
/// element `i` is kept depends on `key` and `first + i` alone, so the backward pass is the same job.
template <class T>
struct Dropout {
  Index count = 0;
  const T *x = nullptr, *base = nullptr;
  T* y = nullptr;
  float rate = 0;
  std::uint64_t key = 0;
  Index first = 0;

  /// An element is dropped if its 32 random bits lie below this.
  std::uint32_t threshold() const { return static_cast<std::uint32_t>(static_cast<double>(rate) * 0x1p32); }
  static constexpr std::uint32_t multipliers[2] = {0x7feb352dU, 0x846ca68bU};
};

/// A `batch heads position depth` array whose depth is dense.
template <class T>
struct HeadRows {
  T* data = nullptr;
  Index batch_stride = 0, head_stride = 0, stride = 0;

  T* at(Index batch, Index head, Index position = 0) const {
    return data + batch * batch_stride + head * head_stride + position * stride;
  }
};

/// out = softmax(scale q kᵀ + bias) v for each head. A hidden key gets no weight, unless all are hidden: then all get
/// the same. The queries are the last positions. A key that `causal`, `window` or `documents` rules out gets none.
template <class T>
struct Attention {
  Index batch = 0, heads = 0, queries = 0, keys = 0, depth = 0;
  HeadRows<const T> q{}, k{}, v{};
  HeadRows<T> out{};
  T scale = 1;
  bool causal = false;
  const bool* visible = nullptr;            ///< `batch key`, optional
  const T* bias = nullptr;                  ///< `heads query key`, optional
  const std::int32_t* rows = nullptr;       ///< `batch key`, optional: the batch row of `k` and `v` that holds each key
  T* weights = nullptr;                     ///< `batch heads query key`, optional; before dropout
  Index group = 1;                          ///< so many neighbouring heads share a head of `k` and `v`
  Index window = 0;                         ///< a key must be fewer positions away than this; 0 for any distance
  const std::int32_t* documents = nullptr;  ///< `batch key`, optional: a key must have the number of the query's own
  float dropout_rate = 0;
  std::span<const std::uint64_t> dropout_keys{};  ///< one for all weights, or one for each batch row

  Index position(Index query) const { return query + keys - queries; }

  bool rules_out(Index b, Index query, Index key) const {
    const Index at = position(query);
    return (causal && key > at) || (window > 0 && (key <= at - window || key >= at + window)) ||
           (documents && documents[b * keys + key] != documents[b * keys + at]);
  }

  /// The job that drops some of one query's weights, or of their gradients.
  Dropout<T> dropout(Index b, Index h, Index query, const T* from, T* to) const {
    const bool by_row = dropout_keys.size() > 1;
    const Index row = ((by_row ? 0 : b * heads) + h) * queries + query;
    return {keys, from, nullptr, to, dropout_rate, dropout_keys[by_row ? b : 0], row * keys};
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

/// Adds to the gradients. `forward` is the job as it ran, without `rows`; its weights are computed again.
template <class T>
struct AttentionBackward {
  Attention<T> forward;
  HeadRows<const T> d_out;
  HeadRows<T> dq, dk, dv;
  T* d_bias = nullptr;
};

/// The label-smoothed cross entropy of softmax(x weightᵀ + bias), summed into `loss` over the rows whose target is not
/// negative. Adds `scale` times its gradient to `dx`, `d_weight` and `d_bias`.
template <class T>
struct CrossEntropy {
  Index rows = 0, width = 0, classes = 0;
  const T *x = nullptr, *weight = nullptr, *bias = nullptr;
  const std::int32_t* targets = nullptr;
  T smoothing = 0, scale = 1;
  T *dx = nullptr, *d_weight = nullptr, *d_bias = nullptr;
  double* loss = nullptr;
  /// If not 0, row i and row i + rows / 2 have one target, and the gradient of the logits of each gains this multiple
  /// of its probabilities minus the other's. `loss` does not count that term.
  T r_drop = 0;
};

/// Folds one stretch of a row of logits, the classes from `first` on, into the row's running summary.
template <class T>
struct ScanLogits {
  Index columns = 0, first = 0;
  const T* logits = nullptr;
  T *highest = nullptr, *mass = nullptr;  ///< the greatest logit, and the sum of exp(logit - highest)
  Index count = 0;                        ///< how many of the best to keep, in descending order; may be 0
  T* best = nullptr;
  std::int32_t* best_class = nullptr;

  /// For a logit above `best[count - 1]`.
  void insert(T logit, Index column) const {
    Index rank = count - 1;
    for (; rank > 0 && best[rank - 1] < logit; --rank) {
      best[rank] = best[rank - 1];
      best_class[rank] = best_class[rank - 1];
    }
    best[rank] = logit;
    best_class[rank] = static_cast<std::int32_t>(first + column);
  }
};

/// Moves `others[0..sources)` into `total`, in that order, leaving them zero.
template <class T>
struct MergeGradients {
  Index count = 0;
  T* total = nullptr;
  T* const* others = nullptr;
  Index sources = 0;
};

/// Adds the squares of `x` to `sum`.
template <class T>
struct SumSquares {
  Index count = 0;
  const T* x = nullptr;
  double* sum = nullptr;
};

/// One step of Adam with decoupled weight decay. It leaves the gradient zero.
template <class T>
struct AdamStep {
  Index count = 0;
  T *values = nullptr, *gradient = nullptr, *first_moment = nullptr, *second_moment = nullptr;
  T rate = 0, beta1 = 0, beta2 = 0, epsilon = 0, weight_decay = 0;
  Index step = 1;
};

}  // namespace heed::detail
