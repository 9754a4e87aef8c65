// A kernel for every job. nvcc compiles this file for the GPU, and the tests compile it for their emulation of one.
#include "device/cuda/kernels/attention.hpp"
#include "device/cuda/kernels/elementwise.hpp"
#include "device/cuda/kernels/lookup.hpp"
#include "device/cuda/kernels/optimizer.hpp"
#include "device/cuda/kernels/output.hpp"
#include "device/cuda/kernels/sampling.hpp"

namespace heed::detail::cuda {
namespace {

/// A job that is added to `Kernels` stops this from compiling until it has a kernel.
template <class... Jobs>
void set_all(Slots<Jobs...>& slots, void (*... kernels)(const Jobs&)) {
  (slots.set(kernels), ...);
}

template <bool BFloat16, class Job, void (*Kernel)(const Job&, bool)>
void rounding(const Job& job) {
  Kernel(job, BFloat16);
}

template <bool BFloat16>
void set_kernels(Kernels& kernels) {
  set_all(kernels, fill, copy, map, reduce, find_extreme, cumulative_sum, sort, gather, scatter_add, softmax,
          softmax_backward, categorical, rounding<BFloat16, Gemm<float>, product>,
          rounding<BFloat16, BatchedGemm<float>, batched_product>, rounding<BFloat16, PackedGemm, packed_product>,
          unpack, sum_rows, norm, norm_backward, activate, dropout, attention, attention_backward, rotate,
          rounding<BFloat16, CrossEntropy<float>, cross_entropy>, rounding<BFloat16, ScanLogits<float>, scan_logits>,
          sample, merge_gradients, clip_gradients, adam_step);
}

}  // namespace

void set_kernels(Kernels& kernels, bool bfloat16) {
  bfloat16 ? set_kernels<true>(kernels) : set_kernels<false>(kernels);
}

std::shared_ptr<const PackedMatrix> narrow_matrix(const float* weight, Index out, Index in, Precision precision) {
  const auto matrix = std::make_shared<NarrowMatrix>(out, in, precision == Precision::int8);
  narrow(Buffer<float>(std::span(weight, out * in)).data(), *matrix);
  return matrix;
}

}  // namespace heed::detail::cuda
