// Copying arrays: between layouts, and between the host and a device.
#pragma once

#include <heed/tensor/array.hpp>

namespace heed::detail {

template <class T>
Array<T> copied(const Array<T>& x);

/// `x` itself if it is row-major, or else a copy.
template <class Raw>
Raw dense(const Raw& x) {
  return laid_out(x, [](const Layout& layout) { return layout.row_major(); }) ? x : copied(x);
}

/// The elements in row-major order where the host can read them, which waits for their device. Any thread may ask.
template <class T>
[[gnu::noinline]] Array<T> on_host(const Array<T>& x) {
  Array<T> rows = [&] {
    const DeviceScope own(x.storage->in_reach() ? active_device : x.storage->device());
    return dense(x);
  }();
  if (rows.storage->on_host()) return rows;
  const DeviceScope host(nullptr);
  return Array<T>::written(x.sizes(), [&](T* to) {
    rows.storage->read(rows.layout.offset * sizeof(T), to, rows.layout.elements() * sizeof(T));
  });
}

/// A row-major copy on the device in use of an array that is elsewhere.
template <class T>
[[gnu::cold]] Array<T> transferred(const Array<T>& x) {
  auto result = Array<T>::uninitialised(x.sizes());
  result.storage->write(0, on_host(x).data(), x.layout.elements() * sizeof(T));
  return result;
}

/// The two have the same sizes and do not overlap. `from` may be on any device.
template <class T>
[[gnu::noinline]] void copy_into(const Array<T>& to, const Array<T>& from) {
  if (!from.storage->in_reach()) return copy_into(to, transferred(from));
  launch(Copy{to.ref(), from.ref(), copy_on_host<T>});
}

/// A row-major copy on the device in use.
template <class T>
[[gnu::noinline]] Array<T> copied(const Array<T>& x) {
  if (!x.storage->in_reach()) return transferred(x);
  auto result = Array<T>::uninitialised(x.sizes());
  copy_into(result, x);
  return result;
}

/// The packed format of `x`, if it has one and is the whole of that matrix.
template <class T>
const PackedMatrix* packed_format(const Array<T>& x) {
  const PackedMatrix* packed = x.storage->packed();
  const Layout& layout = x.layout;
  const bool whole = packed != nullptr && layout.rank() == 2 && layout.row_major() &&
                     layout[0].size == packed->outputs && layout[1].size == packed->inputs;
  return whole ? packed : nullptr;
}

/// `x`, or if it is packed a plain copy that its storage does not keep.
template <class T>
Array<T> unpacked(const Array<T>& x) {
  if constexpr (std::is_same_v<T, float>) {
    if (const PackedMatrix* packed = packed_format(x)) {
      auto plain = Array<T>::uninitialised(x.sizes());
      launch(Unpack{packed, packed->outputs, nullptr, plain.address()});
      return plain;
    }
  }
  return x;
}

}  // namespace heed::detail
