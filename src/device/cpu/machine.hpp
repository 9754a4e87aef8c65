// Choosing kernels for the processor at hand.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include <heed/backend/device.hpp>
#include <heed/precision.hpp>
#include <heed/runtime.hpp>

#include "device/cpu/pages.hpp"
#include "device/cpu/quantized_rows.hpp"

namespace heed {

/// Instructions that some processors add to a set.
struct Extensions {
  bool vnni = false, bfloat16 = false;
};

/// The kernels as compiled for one instruction set.
struct KernelSet {
  const char* name = nullptr;
  detail::Device device;
  /// The same with products in each 16-bit format that the set has.
  std::map<MatmulPrecision, detail::Device> rounding_devices{};
  /// Prepares a row-major `[out, in]` matrix for inference. Null in the portable set.
  std::shared_ptr<const detail::HostMatrix> (*pack)(const float* weight, Index out, Index in, Precision,
                                                    Arena&) = nullptr;
  std::shared_ptr<const detail::HostMatrix> (*pack_codes)(const QuantizedRows&, Index out, Index in, Arena&) = nullptr;
  /// Does about `flops` operations of multiply-add on registers and nothing else, for measuring the processor's limit.
  float (*multiply_add)(Index flops) = nullptr;
};

/// The sets that this processor runs, fastest first. The last is the portable one.
std::span<const KernelSet> kernel_sets();

/// What this processor makes of a request: never `fastest`.
MatmulPrecision resolved(MatmulPrecision request);
const detail::Device& cpu_device(MatmulPrecision request);

/// What the tuned sets start from.
detail::Device portable_device();

struct Machine {
  std::string instruction_set;
  std::string blas;
};
Machine describe_machine();

/// OpenBLAS starts threads when it is loaded, and they spin for a while on the cores that heed's workers need. This is
/// for a program's `main`, as it holds for the whole process.
void stop_blas_threads();

}  // namespace heed
