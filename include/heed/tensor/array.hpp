// The untyped tensor: shared storage and a layout. Typed operations check names and then work on these.
#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include <heed/backend/buffer_pool.hpp>
#include <heed/tensor/layout.hpp>
#include <heed/tensor/loop.hpp>

namespace heed::detail {

class Storage {
 public:
  explicit Storage(std::size_t bytes) : data_(BufferPool::local().take(bytes)), pooled_bytes_(bytes), pooled_(true) {}
  /// Memory that belongs to `owner`, or to the caller if that is null.
  Storage(void* data, std::shared_ptr<const void> owner) : data_(data), owner_(std::move(owner)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (pooled_) BufferPool::local().give(data_, pooled_bytes_);
  }

  void* data() const { return data_; }

  /// Counts writes, so that a backward pass can tell whether what it saved has changed.
  std::atomic<std::uint64_t> version = 0;
  /// Someone outside holds a pointer, and may write without being counted.
  std::atomic<bool> exposed = false;

 private:
  void* data_;
  std::shared_ptr<const void> owner_;
  std::size_t pooled_bytes_ = 0;
  bool pooled_ = false;
};

template <class T>
struct Array {
  using Element = T;
  std::shared_ptr<Storage> storage;
  Layout layout;

  [[gnu::noinline]] static Array uninitialised(const Sizes& sizes) { return laid_out_as(row_major(sizes)); }

  /// Uninitialised too, in a layout without gaps.
  [[gnu::noinline]] static Array laid_out_as(const Layout& dense) {
    return {std::allocate_shared<Storage>(PoolAllocator<Storage>(), dense.elements() * sizeof(T)), dense};
  }

  static Array full(const Sizes& sizes, T value) {
    Array array = uninitialised(sizes);
    std::fill_n(array.data(), array.layout.elements(), value);
    return array;
  }

  /// Zeros that will live long, and so take no more memory than they need, as a block of the pool may.
  static Array persistent(const Sizes& sizes) {
    const Layout layout = row_major(sizes);
    static constexpr std::align_val_t line{64};
    T* data = static_cast<T*>(::operator new(layout.elements() * sizeof(T), line));
    std::fill_n(data, layout.elements(), T());
    return over(data, layout, std::shared_ptr<T>(data, [](T* memory) { ::operator delete(memory, line); }));
  }

  static Array over(const T* data, const Layout& layout, std::shared_ptr<const void> owner = nullptr) {
    return {std::allocate_shared<Storage>(PoolAllocator<Storage>(), const_cast<T*>(data), std::move(owner)), layout};
  }

  T* base() const { return static_cast<T*>(storage->data()); }
  T* data() const { return base() + layout.offset; }
  Sizes sizes() const { return layout.sizes(); }
  explicit operator bool() const { return storage != nullptr; }
};

// Code that serves both tensors and variables uses the functions below, which the autograd layer overloads.

template <class T>
const Array<T>& value_of(const Array<T>& x) {
  return x;
}

/// `x` seen through `change(layout)`.
template <class T, class Change>
Array<T> relaid(const Array<T>& x, const Change& change) {
  return {x.storage, change(x.layout)};
}

template <class T, class Test>
bool laid_out(const Array<T>& x, const Test& test) {
  return test(x.layout);
}

template <class Raw>
Raw permuted(const Raw& x, const Dims& dims) {
  return relaid(x, [&](const Layout& layout) { return layout.select(dims); });
}

/// `kept` seen with the further dimensions of `sizes`, along which it repeats.
template <class Raw>
Raw spread(const Raw& kept, const Sizes& sizes) {
  return relaid(kept, [&](Layout layout) {
    while (layout.rank() < sizes.count) layout.push({sizes[layout.rank()], 0});
    return layout;
  });
}

template <class T>
struct Run {
  T* data;
  Index stride;
};

template <class Visit, class... T>
void visit_run(Visit visit, Index size, Run<T>... runs) {
  Index i = 0;
  if ((true && ... && (runs.stride == 1))) {
    // Whole blocks of independent elements vectorise at -O2 already.
    for (constexpr Index block = 8; i + block <= size; i += block) {
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (Index j = 0; j < block; ++j) visit(runs.data[i + j]...);
    }
  }
  for (; i < size; ++i) visit(runs.data[i * runs.stride]...);
}

/// Calls `visit` with corresponding elements of arrays of the same sizes, in the memory order of the first.
template <class Visit, class... T>
void for_each_element(const Visit& visit, const Array<T>&... arrays) {
  const Loop<sizeof...(T)> loop({&arrays.layout...});
  const Index size = loop.levels[0].size;
  const auto strides = loop.levels[0].strides;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    loop.outer(1, [&](const auto& offsets) {
      visit_run(visit, size, Run<T>{arrays.base() + offsets[I], strides[I]}...);
    });
  }(std::index_sequence_for<T...>());
}

/// A new row-major array of `function` applied to corresponding elements.
template <class Function, class First, class... Rest>
auto map_elements(const Function& function, const Array<First>& first, const Array<Rest>&... rest) {
  using Result = decltype(function(First(), Rest()...));
  auto result = Array<Result>::uninitialised(first.sizes());
  for_each_element([function](Result& y, First a, Rest... b) { y = function(a, b...); }, result, first, rest...);
  return result;
}

}  // namespace heed::detail
