// What decides how a thread computes. Work that is handed to another thread takes it along, and so rounds the same.
#pragma once

#include <cstdint>

#include <heed/backend/device.hpp>

namespace heed {

struct KernelState {
  const detail::Device* device = nullptr;
  std::uint64_t float_mode = 0;  ///< the processor's control register

  static KernelState current();
  /// With denormal numbers taken for zero.
  static KernelState of(const detail::Device& device);
};

/// Puts a state in use on this thread for a scope.
class KernelStateScope {
 public:
  explicit KernelStateScope(const KernelState& state);
  ~KernelStateScope();

 private:
  detail::DeviceScope device_;
  std::uint64_t outer_mode_;
};

}  // namespace heed
