// Choosing kernels for the processor at hand.
#pragma once

#include <memory>
#include <span>
#include <string>

#include <heed/backend/kernel_table.hpp>
#include <heed/precision.hpp>

namespace heed {

/// The kernels as compiled for one instruction set.
struct KernelSet {
  const char* name = nullptr;
  detail::KernelTable table;
  /// Prepares a row-major `[out, in]` matrix for inference. Null in the portable set.
  std::shared_ptr<const detail::PackedMatrix> (*pack)(const float* weight, Index out, Index in, Precision) = nullptr;
  /// Does about `flops` operations of multiply-add on registers and nothing else, for measuring the processor's limit.
  float (*multiply_add)(Index flops) = nullptr;
};

/// The sets that this processor runs, fastest first. The last is the portable one, whose table has no kernels.
std::span<const KernelSet> kernel_sets();

struct Machine {
  std::string instruction_set;
  std::string blas;
};
Machine describe_machine();

/// OpenBLAS starts threads when it is loaded, and they spin for a while on the cores that heed's workers need. This is
/// for a program's `main`, as it holds for the whole process.
void stop_blas_threads();

}  // namespace heed
