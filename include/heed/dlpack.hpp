// Sharing tensors with PyTorch, NumPy, JAX and others through DLPack, without a copy. Needs <dlpack/dlpack.h>.
#pragma once

#include <dlpack/dlpack.h>

#include <heed/tensor/print.hpp>

namespace heed {
namespace detail {

template <class T>
DLDataType dlpack_type() {
  static_assert(sizeof(T) <= 8, "heed: DLPack has no type this wide; convert the tensor to double");
  constexpr int boolean = 6;  // kDLBool, which headers before 0.8 lack
  const int code = std::is_same_v<T, bool>       ? boolean
                   : std::is_same_v<T, BFloat16> ? kDLBfloat
                   : is_real<T>                  ? kDLFloat
                   : std::is_signed_v<T>         ? kDLInt
                                                 : kDLUInt;
  return {static_cast<std::uint8_t>(code), 8 * sizeof(T), 1};
}

}  // namespace detail

/// The result keeps the elements alive until its `deleter` is called. A merged axis is one axis there.
template <class T, class... Axes>
DLManagedTensor* to_dlpack(const Tensor<T, Axes...>& x) {
  static_assert(sizeof(detail::Require<!std::is_const_v<T>, detail::tensor_is_read_only, Axes...>) != 0);
  struct Export {
    Tensor<T, Axes...> tensor;
    std::array<Index, sizeof...(Axes)> shape, strides;
    DLManagedTensor managed{};
  };
  T* const first = x.data();
  auto* owner = new Export{x, x.shape(), x.strides()};
  owner->managed.dl_tensor = {const_cast<std::remove_const_t<T>*>(first),
                              {kDLCPU, 0},
                              sizeof...(Axes),
                              detail::dlpack_type<std::remove_const_t<T>>(),
                              owner->shape.data(),
                              owner->strides.data(),
                              0};
  owner->managed.manager_ctx = owner;
  owner->managed.deleter = [](DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &owner->managed;
}

/// Takes `managed` over, and calls its deleter when the last view is gone. If the device, the element type, the number
/// of axes or a static size does not fit, or a stride is negative, it throws, and `managed` stays the caller's.
template <class T, class... Axes>
Tensor<T, Axes...> from_dlpack(DLManagedTensor* managed) {
  using Element = std::remove_const_t<T>;
  static_assert(sizeof(detail::Diagnostic<detail::Inferable<Axes...>>) != 0);
  const DLTensor& source = managed->dl_tensor;
  if (source.device.device_type != kDLCPU)
    throw Error("from_dlpack: the tensor is on another device; move it to the CPU");
  const DLDataType type = detail::dlpack_type<Element>();
  if (source.dtype.code != type.code || source.dtype.bits != type.bits || source.dtype.lanes != 1) {
    throw Error("from_dlpack: the elements are not of type " + detail::element_name<Element>());
  }
  const detail::Layout layout =
      detail::foreign_layout("from_dlpack", detail::shape_of<Axes...>, source.ndim, source.shape, source.strides);
  const std::shared_ptr<DLManagedTensor> owner(managed, [](DLManagedTensor* self) {
    if (self->deleter != nullptr) self->deleter(self);
  });
  auto array = detail::Array<Element>::over(reinterpret_cast<T*>(static_cast<char*>(source.data) + source.byte_offset),
                                            layout, owner);
  array.storage->exposed = true;
  return {detail::Trusted(), std::move(array)};
}

}  // namespace heed
