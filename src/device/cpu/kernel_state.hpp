// What decides how a thread computes. Work that is handed to another thread takes it along, and so rounds the same.
#pragma once

#include <cstdint>

#include <heed/backend/kernel_table.hpp>
#include <heed/runtime.hpp>

namespace heed {

struct KernelState {
  const detail::KernelTable* table = nullptr;
  std::uint64_t float_mode = 0;  ///< the processor's control register

  static KernelState current();
  /// The fastest kernels, with denormal numbers taken for zero.
  static KernelState tuned(MatmulPrecision precision = MatmulPrecision::float32);
};

/// Puts a state in use on this thread for a scope.
class KernelStateScope {
 public:
  explicit KernelStateScope(const KernelState& state);
  ~KernelStateScope();

 private:
  detail::KernelScope table_;
  std::uint64_t outer_mode_;
};

}  // namespace heed
