// What goes into attention, beside queries, keys and values.
#pragma once

#include <optional>

#include <heed/nn/dropout.hpp>

namespace heed::nn {

template <class T, class Positions>
using PerHead = Var<T, axes::Batch, axes::Heads, Positions, axes::HeadDim>;

template <class T>
using AttentionWeights = Tensor<T, axes::Batch, axes::Heads, axes::Query, axes::Key>;

/// False hides a key: from all queries if the axes are `batch Keys`, and from one if they are `query key` or
/// `batch query key`. A query whose keys are all hidden weighs them equally.
template <class Keys = axes::Key>
class AttentionMask {
  using Batch = axes::Batch;
  using Query = axes::Query;
  using Key = axes::Key;

 public:
  template <class Bool, class... Axes>
  AttentionMask(const Tensor<Bool, Axes...>& mask)
      : has_batch_(HasAxes<Tensor<Bool, Axes...>, Batch>), has_query_(HasAxes<Tensor<Bool, Axes...>, Query>) {
    static_assert(std::is_same_v<const Bool, const bool>,
                  "heed: a mask holds bool; compare it, or pass it as the bias");
    using ByQuery =
        std::conditional_t<sizeof...(Axes) == 2, Tensor<const bool, Query, Key>, Tensor<const bool, Batch, Query, Key>>;
    using Expected =
        std::conditional_t<HasAxes<Tensor<Bool, Axes...>, Query>, ByQuery, Tensor<const bool, Batch, Keys>>;
    values_ = detail::raw(Expected(mask));
  }
  template <class Other>
  AttentionMask(detail::Trusted, const AttentionMask<Other>& other)
      : values_(other.values_), has_batch_(other.has_batch_), has_query_(other.has_query_) {}

  /// With all three axes, of which `key` is dense. Throws ShapeError if a size differs.
  Tensor<const bool, Batch, Query, Key> over(Batch batch, Query queries, Key keys) const {
    detail::Dims dims;
    for (const int dim : {has_batch_ ? 0 : -1, has_query_ ? int{has_batch_} : -1, values_.layout.rank() - 1})
      dims.push(dim);
    const detail::Sizes sizes = detail::sizes_of(batch, queries, keys);
    for (int i = 0; const std::string_view name : {Batch::name, Query::name, Key::name}) {
      if (dims[i] >= 0) detail::expect_size("attention", name, sizes[i], values_.layout[dims[i]].size);
      ++i;
    }
    return {detail::Trusted(), stretched(values_.layout[dims[2]].stride == 1 ? values_ : copied(values_), dims, sizes)};
  }

  Tensor<const bool, Batch, Key> of_keys() const {
    if (has_query_) throw UsageError("KeyValueCache: it keeps a mask of keys, and none with a query axis");
    return {detail::Trusted(), values_};
  }

 private:
  template <class>
  friend class AttentionMask;
  detail::Array<bool> values_;
  bool has_batch_, has_query_;
};

/// What multiplies the dot products, in place of 1 / √head_dim.
struct Scale {
  explicit Scale(double factor) : value(factor) {}
  double value;
};

/// How queries and keys make weights. With fewer queries than keys, the queries are the last positions.
template <class T = float>
struct Scoring {
  std::optional<Scale> scale{};
  /// No query sees a later key.
  bool causal = false;
  std::optional<AttentionMask<>> mask{};
  /// Added to the scores. Minus infinity counts as the lowest finite number, so that a row of it gives no NaN.
  std::optional<Var<T, axes::Heads, axes::Query, axes::Key>> bias{};
  /// Receives the weights, as they are before dropout.
  std::optional<AttentionWeights<T>>* weights = nullptr;
  /// A query sees the keys that are fewer positions away than this, so 1 leaves it just its own. 0 means all.
  Index window = 0;
  /// For documents that are packed into one row: a query sees the keys that have the same number as its own.
  std::optional<Tensor<const std::int32_t, axes::Batch, axes::Key>> documents{};
  /// Applied to the weights.
  Dropout* dropout = nullptr;
  /// For a packed batch, both: a query sees just the keys of its own sequence. `bias` then has the sizes of the
  /// longest, and `mask`, `weights` and `documents` cannot be given. `causal` and `window` need the two to be one
  /// object.
  const Sequences *query_sequences = nullptr, *key_sequences = nullptr;
  /// If not 0, each scaled dot product x becomes cap × tanh(x / cap), before the bias is added.
  T cap = 0;

  T scale_for(axes::HeadDim depth) const {
    return scale ? static_cast<T>(scale->value) : 1 / std::sqrt(static_cast<T>(depth.size()));
  }
};

}  // namespace heed::nn
