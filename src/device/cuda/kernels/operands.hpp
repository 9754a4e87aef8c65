// A job's operands in forms that a kernel can hold by value, as it cannot follow pointers into the host's memory.
#pragma once

#include <heed/backend/portable/loop.hpp>

#include "device/cuda/kernels/threads.hpp"

namespace heed::detail::cuda {

template <std::size_t N>
struct Offsets {
  Index of[N];
  __device__ Index operator[](std::size_t i) const { return of[i]; }
};

/// Numbers the elements of layouts of the same sizes, in the memory order of the first.
template <std::size_t N>
struct Walk {
  Index count = 1;
  int rank = 0;
  Index sizes[max_rank]{};
  Offsets<N> strides[max_rank]{}, start{};

  explicit Walk(const std::array<const Layout*, N>& layouts) {
    const Loop<N> loop(layouts);
    std::copy(loop.start.begin(), loop.start.end(), start.of);
    for (const auto& level : loop.levels) {
      std::copy(level.strides.begin(), level.strides.end(), strides[rank].of);
      sizes[rank++] = level.size;
      count *= level.size;
    }
  }

  __device__ Offsets<N> at(Index number) const {
    Offsets<N> offsets = start;
    for (int level = 0; level < rank; ++level) {
      const Index outer = level + 1 < rank ? number / sizes[level] : 0;
      for (std::size_t i = 0; i < N; ++i) offsets.of[i] += (number - outer * sizes[level]) * strides[level][i];
      number = outer;
    }
    return offsets;
  }
};

/// The dimensions of a layout for which `is_kept(dim)`, without its offset.
template <class Test>
Layout dimensions_where(const Layout& layout, const Test& is_kept) {
  Layout part;
  for (int dim = 0; dim < layout.rank(); ++dim) {
    if (is_kept(dim)) part.push(layout[dim]);
  }
  return part;
}

/// Memory whose element type is known at run time. So a kernel is compiled for the four types of `with_widest`, and not
/// for each of thirteen.
struct Elements {
  using Kind = ElementType::Kind;
  void* base = nullptr;
  ElementType type{};

  Elements(const ArrayRef& array) : base(array.base), type(array.type) {
    if (type.bytes > sizeof(double))
      throw Error("the device 'cuda' has no kernel for long double; use double, or the CPU");
  }

  /// Calls `use` with a typed pointer to an element.
  template <class Use>
  __device__ auto visit(Index at, const Use& use) const {
    if (type.kind == Kind::bfloat) return use(static_cast<BFloat16*>(base) + at);
    if (type.kind == Kind::floating_point && type.bytes == 2) return use(static_cast<Float16*>(base) + at);
    if (type.kind == Kind::floating_point)
      return type.bytes == 4 ? use(static_cast<float*>(base) + at) : use(static_cast<double*>(base) + at);
    if (type.kind == Kind::boolean) return use(static_cast<bool*>(base) + at);
    if (type.bytes == 8) return integer<std::int64_t>(at, use);
    if (type.bytes == 4) return integer<std::int32_t>(at, use);
    return type.bytes == 2 ? integer<std::int16_t>(at, use) : integer<std::int8_t>(at, use);
  }

  template <class T>
  __device__ T load(Index at) const {
    return visit(at, [](const auto* element) { return static_cast<T>(*element); });
  }

  /// Writes 0 and returns false for a number that is out of the type's range.
  template <class T>
  __device__ bool store(Index at, T value) const {
    return visit(at, [value](auto* element) {
      using To = std::remove_pointer_t<decltype(element)>;
      const bool fits = function::fits<To>(value);
      *element = static_cast<To>(fits ? value : T{0});
      return fits;
    });
  }

 private:
  template <class Signed, class Use>
  __device__ auto integer(Index at, const Use& use) const {
    return type.kind == Kind::signed_integer ? use(static_cast<Signed*>(base) + at)
                                             : use(static_cast<std::make_unsigned_t<Signed>*>(base) + at);
  }
};

/// Calls `use` with a zero of float, double or a 64-bit integer: whichever holds every element of this type.
template <class Use>
void with_widest(ElementType type, const Use& use) {
  if (type == element_type<float> || type == element_type<Float16> || type == element_type<BFloat16>) return use(0.0F);
  if (type == element_type<double>) return use(0.0);
  if (type.kind == ElementType::Kind::unsigned_integer && type.bytes >= 4) return use(std::uint64_t{0});
  use(std::int64_t{0});
}

/// Where kernels report a fault. The first one stays until the host has read it.
struct Faults {
  FaultRecord* record = Card::instance().faults();

  __device__ bool report(ValueFault fault, double value = 0) const {
    const bool is_first = atomicCAS(&record->fault, 0, static_cast<int>(fault)) == 0;
    if (is_first) record->value = value;
    return is_first;
  }
};

/// Bounds for a kernel.
struct Range {
  Index size;
  int axis;
  Faults faults{};

  explicit Range(const Bounds& bounds) : size(bounds.size), axis(Card::instance().axis_number(bounds)) {}

  /// If not, it reports a fault.
  __device__ bool has(Index position) const {
    if (position >= 0 && position < size) return true;
    if (faults.report(ValueFault::no_position)) {
      faults.record->axis = axis;
      faults.record->size = size;
      faults.record->position = position;
    }
    return false;
  }
};

/// Copies an element of 1, 2, 4 or 8 bytes.
__device__ inline void copy_element(int bytes, void* to, Index to_at, const void* from, Index from_at) {
  const auto copy = [&](auto word) {
    using Word = decltype(word);
    static_cast<Word*>(to)[to_at] = static_cast<const Word*>(from)[from_at];
  };
  if (bytes == 4) return copy(std::uint32_t{});
  if (bytes == 8) return copy(std::uint64_t{});
  bytes == 2 ? copy(std::uint16_t{}) : copy(std::uint8_t{});
}

}  // namespace heed::detail::cuda
