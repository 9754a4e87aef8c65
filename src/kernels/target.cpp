// The kernel set of one instruction set. The build compiles this once for each, and names it with HEED_KERNEL_SET.
#include "kernels/machine.hpp"
#include "kernels/simd/int8.hpp"
#include "kernels/simd/loss.hpp"
#include "kernels/simd/parallel.hpp"
#include "kernels/simd/scan.hpp"
#include "kernels/simd/tensor_operations.hpp"

namespace heed {
namespace {

namespace simd = detail::HWY_NAMESPACE;

template <bool Vnni>
std::shared_ptr<const detail::PackedMatrix> pack(const float* weight, Index out, Index in, Precision precision,
                                                 Arena& arena) {
  if (precision == Precision::int8) return std::make_shared<simd::PackedBytes<Vnni>>(weight, out, in, arena);
  if (simd::NarrowWeights::suits(weight, out * in))
    return std::make_shared<simd::PackedFloats<simd::NarrowWeights>>(weight, out, in, arena);
  return std::make_shared<simd::PackedFloats<simd::Float32>>(weight, out, in, arena);
}

}  // namespace

KernelSet HEED_KERNEL_SET(Extensions extensions) {
  KernelSet set;
  simd::tensor_operations::set_kernels(set.table);
  set.table.parallel_for = share_calls;
  set.table.set(simd::parallel::gemm<simd::Float32>);
  set.table.set(simd::parallel::sum_rows);
  set.table.set(simd::parallel::softmax);
  set.table.set(simd::parallel::norm);
  set.table.set(simd::parallel::norm_backward);
  set.table.set(simd::parallel::activate);
  set.table.set(simd::parallel::dropout);
  set.table.set(simd::parallel::attention);
  set.table.set(simd::parallel::attention_backward);
  set.table.set(simd::parallel::rotate);
  set.table.set(simd::cross_entropy<simd::Float32>);
  set.table.set(simd::scan_logits);
  set.table.set(simd::merge_gradients);
  set.table.set(simd::sum_squares);
  set.table.set(simd::adam_step);
  set.pack = pack<false>;
  if (extensions.vnni) set.pack = pack<HWY_TARGET == HWY_AVX3>;
  set.multiply_add = simd::multiply_add;
#if HWY_TARGET == HWY_AVX3
  if (extensions.bfloat16) {
    set.bfloat16_table = set.table;
    set.bfloat16_table->set(simd::parallel::gemm<simd::BFloat16>);
    set.bfloat16_table->set(simd::cross_entropy<simd::BFloat16>);
  }
#endif
  return set;
}

}  // namespace heed
