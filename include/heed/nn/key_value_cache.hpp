// Keys and values kept from one step of decoding to the next.
#pragma once

#include <heed/nn/attention.hpp>

namespace heed::nn {

/// Each key is stored once and stays where it is; a row of the batch is a list of the slots of its keys. So rows are
/// reordered, repeated and dropped without copying any. A backward pass that reaches a cache throws.
template <class T = float>
class KeyValueCache {
  using Batch = axes::Batch;
  using Key = axes::Key;

 public:
  KeyValueCache() = default;
  /// Copies would write to the same slots.
  KeyValueCache(KeyValueCache&&) noexcept = default;
  KeyValueCache& operator=(KeyValueCache&&) noexcept = default;

  /// The number of keys in each row.
  Index length() const { return length_; }

  /// Adds keys to the end of every row.
  void append(const PerHead<T, Key>& k, const PerHead<T, Key>& v,
              const std::optional<Tensor<const bool, Batch, Key>>& mask = {}) {
    const auto [rows, heads, added, depth] = k.shape();
    if (length_ == 0) rows_ = rows, heads_ = heads, depth_ = depth;
    for (const auto* x : {&k, &v}) {
      detail::expect_axes("KeyValueCache", *x, Batch(rows_), axes::Heads(heads_), Key(added), axes::HeadDim(depth_));
    }

    const Index first = stored_;
    stored_ += rows * added;
    reserve();
    const detail::Layout layout =
        detail::row_major(detail::sizes_of(Batch(rows), Key(added), axes::Heads(heads), axes::HeadDim(depth)));
    for (const auto& [store, from] : {std::pair(&keys_, &k), std::pair(&values_, &v)}) {
      detail::Array<T> to{store->storage, layout};
      to.layout.offset = first * heads * depth;
      copy_into(heads_first(to), detail::raw(*from).value);
    }

    const auto count_on = [&](std::int32_t* to) { std::iota(to, to + rows * added, static_cast<std::int32_t>(first)); };
    slots_ =
        extended(slots_, detail::Array<std::int32_t>::written(detail::sizes_of(Batch(rows), Key(added)), count_on));
    if (mask || visible_) {
      auto shown = Tensor<bool, Batch, Key>::full(true, Batch(rows), Key(added));
      if (mask) shown.assign(*mask);
      if (!visible_) visible_ = detail::Array<bool>::full(detail::sizes_of(Batch(rows), Key(length_)), true);
      visible_ = extended(visible_, detail::raw(shown));
    }
    length_ += added;
  }

  /// The new row `i` is the old row `parents[i]`.
  void reorder(std::span<const int> parents) {
    if (length_ == 0) return;
    for (const int parent : parents) detail::expect_range("reorder", Batch::name, rows_, parent, parent + 1);
    const auto rows = detail::raw(Tensor<Index, Batch>::from(parents, Batch(parents.size())));
    const detail::Indexing by_row = detail::selecting(Batch::name, 0, 2, 1);
    slots_ = taken(slots_, rows, by_row);
    if (visible_) visible_ = taken(visible_, rows, by_row);
    rows_ = std::ssize(parents);
  }

  /// Forgets all but the first `length` keys of each row.
  void truncate(Index length) {
    detail::expect_range("truncate", Key::name, length_, 0, length);
    if (length == length_) return;
    if (length == 0) return void(*this = KeyValueCache());
    const auto shorten = [&]<class U>(detail::Array<U>& array) {
      array = detail::raw(slice<Key>(Tensor<U, Batch, Key>(detail::Trusted(), array), 0, length).clone());
    };
    shorten(slots_);
    if (visible_) shorten(visible_);
    length_ = length;
  }

  /// `attention` over all the keys so far, with the masks that they came with.
  PerHead<T, axes::Query> attend(const PerHead<T, axes::Query>& q, Scoring<T> scoring) const {
    detail::expect_axes("KeyValueCache", q, Batch(rows_), axes::HeadDim(depth_));
    if (scoring.query_sequences) throw UsageError("KeyValueCache: the rows of a cache cannot be packed");
    scoring.mask.reset();
    if (visible_) scoring.mask = Tensor<const bool, Batch, Key>(detail::Trusted(), visible_);
    const auto queries = detail::with_dense_depth(q);
    detail::AttentionRun<T> run(queries, Key(length_), heads_, scoring);
    run.job.k = {keys_.address(), heads_ * depth_, depth_, 0};
    run.job.v = {values_.address(), heads_ * depth_, depth_, 0};
    run.job.rows = slots_.address();
    launch(run.job);
    const auto refuse = [](const detail::Array<T>&) {
      throw Error("backward: no gradient flows through a KeyValueCache; train without the cache");
    };
    return {detail::Trusted(), heads_first(record(run.out, {&detail::raw(q)}, [&] { return refuse; }))};
  }

 private:
  /// Stores come in two generous sizes, of which just the part in use is ever touched: one for a cache that is filled
  /// once, and one for a cache that grows. So they are seldom copied, and each batch reuses those of the batch before.
  /// The former is too small for huge pages, which a short prompt would spend a quarter of its time clearing.
  /// Another device pays for all that is reserved, and so gets no more than twice what is needed.
  void reserve() {
    const Index needed = stored_ * heads_ * depth_;
    if (keys_ && keys_.layout.elements() >= needed) return;
    const Index generous = memory_of(detail::active_device) != nullptr ? 0 : stored_ == rows_ ? 1 << 22 : 5 << 18;
    const Index capacity = std::max(keys_ ? 2 * needed : needed, generous);
    for (detail::Array<T>* store : {&keys_, &values_}) {
      const auto larger = detail::Array<T>::uninitialised(detail::sizes_of(Key(capacity)));
      if (*store) copy_into({larger.storage, store->layout}, *store);
      *store = larger;
    }
  }

  template <class U>
  detail::Array<U> extended(const detail::Array<U>& old, const detail::Array<U>& added) const {
    if (length_ == 0) return added;
    const Index count = added.layout[1].size;
    auto result = detail::Array<U>::uninitialised(detail::sizes_of(Batch(rows_), Key(length_ + count)));
    copy_into({result.storage, result.layout.narrow(1, 0, length_)}, old);
    copy_into({result.storage, result.layout.narrow(1, length_, count)}, added);
    return result;
  }

  Index rows_ = 0, heads_ = 0, depth_ = 0, length_ = 0, stored_ = 0;
  detail::Array<T> keys_, values_;     ///< `slot heads head_dim`
  detail::Array<std::int32_t> slots_;  ///< `batch key`
  detail::Array<bool> visible_;        ///< `batch key`; absent while all are
};

}  // namespace heed::nn
