// The kernel set of one instruction set. The build compiles this once for each, and names it with HEED_KERNEL_SET.
#include "device/cpu/machine.hpp"
#include "device/cpu/simd/int8.hpp"
#include "device/cpu/simd/loss.hpp"
#include "device/cpu/simd/parallel.hpp"
#include "device/cpu/simd/scan.hpp"
#include "device/cpu/simd/tensor_operations.hpp"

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

template <class Format>
detail::KernelTable with_products(detail::KernelTable table) {
  table.set(simd::parallel::gemm<Format>);
  table.set(simd::cross_entropy<Format>);
  return table;
}

}  // namespace

KernelSet HEED_KERNEL_SET(Extensions extensions) {
  KernelSet set;
  simd::tensor_operations::set_kernels(set.table);
  set.table.parallel_for = share_calls;
  set.table = with_products<simd::Float32>(set.table);
  set.table.set(simd::parallel::sum_rows);
  set.table.set(simd::parallel::softmax);
  set.table.set(simd::parallel::norm);
  set.table.set(simd::parallel::norm_backward);
  set.table.set(simd::parallel::activate);
  set.table.set(simd::parallel::dropout);
  set.table.set(simd::parallel::attention);
  set.table.set(simd::parallel::attention_backward);
  set.table.set(simd::parallel::rotate);
  set.table.set(simd::scan_logits);
  set.table.set(simd::merge_gradients);
  set.table.set(simd::sum_squares);
  set.table.set(simd::adam_step);
  set.pack = pack<false>;
  if (extensions.vnni) set.pack = pack<HWY_TARGET == HWY_AVX3>;
  set.multiply_add = simd::multiply_add;
#if HWY_TARGET == HWY_AVX3
  if (extensions.bfloat16) set.rounding_tables[MatmulPrecision::bfloat16] = with_products<simd::BFloat16>(set.table);
  if (extensions.vnni) set.rounding_tables[MatmulPrecision::int16] = with_products<simd::Int16>(set.table);
#elif HWY_TARGET == HWY_AVX2
  set.rounding_tables[MatmulPrecision::int16] = with_products<simd::Int16>(set.table);
#endif
  return set;
}

}  // namespace heed
