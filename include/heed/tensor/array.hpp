// The untyped tensor: shared storage and a layout. Typed operations check names and then work on these.
#pragma once

#include <memory>
#include <utility>

#include <heed/backend/portable/copy.hpp>
#include <heed/backend/storage.hpp>

namespace heed::detail {

/// New ones lie on the device in use.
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
    array.fill(value);
    return array;
  }

  /// Elements that the host computes: `write(first)` stores them all, in row-major order.
  template <class Write>
  static Array written(const Sizes& sizes, const Write& write) {
    Array array = uninitialised(sizes);
    array.overwrite(write);
    return array;
  }

  /// Zeros that will live long, and so take no more memory than they need, as a block of the host's pool may.
  static Array persistent(const Sizes& sizes) {
    if (memory_of(active_device) != nullptr) return full(sizes, T());
    const Layout layout = row_major(sizes);
    static constexpr std::align_val_t line{64};
    T* data = static_cast<T*>(::operator new(layout.elements() * sizeof(T), line));
    std::fill_n(data, layout.elements(), T());
    return over(data, layout, std::shared_ptr<T>(data, [](T* memory) { ::operator delete(memory, line); }));
  }

  /// Memory of the host.
  static Array over(const T* data, const Layout& layout, std::shared_ptr<const void> owner = nullptr) {
    return {std::allocate_shared<Storage>(PoolAllocator<Storage>(), const_cast<T*>(data), std::move(owner)), layout};
  }

  [[gnu::noinline]] void fill(T value) const {
    Fill job{ref(), {}, fill_on_host<T>};
    std::memcpy(job.value, &value, sizeof value);
    launch(job);
  }

  /// As `written`, for a row-major array that exists.
  template <class Write>
  void overwrite(const Write& write) const {
    if (storage->on_host()) return void(write(data()));
    const Scratch<T> staged(layout.elements());
    write(staged.data());
    storage->write(layout.offset * sizeof(T), staged.data(), layout.elements() * sizeof(T));
  }

  /// For jobs: the operand, and its first element or null if the array is absent. These throw unless the array is on
  /// the device in use.
  ArrayRef ref() const { return {storage->address(), &layout, element_type<T>}; }
  T* address() const { return storage ? static_cast<T*>(storage->address()) + layout.offset : nullptr; }

  /// For the host: the start of the storage, and the first element. These throw for an array on another device.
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

}  // namespace heed::detail
