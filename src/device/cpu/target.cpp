// The kernel set of one instruction set. The build compiles this once for each, and names it with HEED_KERNEL_SET.
#include "device/cpu/machine.hpp"
#include "device/cpu/simd/int8.hpp"
#include "device/cpu/simd/loss.hpp"
#include "device/cpu/simd/parallel.hpp"
#include "device/cpu/simd/quantized.hpp"
#include "device/cpu/simd/scan.hpp"
#include "device/cpu/simd/tensor_operations.hpp"

namespace heed {
namespace {

namespace simd = detail::HWY_NAMESPACE;

template <bool Vnni>
std::shared_ptr<const detail::HostMatrix> pack(const float* weight, Index out, Index in, Precision precision,
                                               Arena& arena) {
  if (precision == Precision::int8) return std::make_shared<simd::PackedBytes<Vnni>>(weight, out, in, arena);
  if (simd::NarrowWeights::suits(weight, out * in))
    return std::make_shared<simd::PackedFloats<simd::NarrowWeights>>(weight, out, in, arena);
  return std::make_shared<simd::PackedFloats<simd::Float32>>(weight, out, in, arena);
}

template <class Format>
detail::Device with_products(detail::Device device) {
  device.set(simd::parallel::gemm<Format>);
  device.set(simd::cross_entropy<Format>);
  return device;
}

struct TunedChunks {
  static constexpr auto merge = simd::merge_gradients;
  static constexpr auto sum_squares = simd::sum_squares;
  static constexpr auto adam = simd::adam_step;
};

}  // namespace

KernelSet HEED_KERNEL_SET(Extensions extensions) {
  using namespace detail;
  KernelSet set{.device = with_products<simd::Float32>(portable_device())};
  Device& device = set.device;
  simd::set_tensor_kernels(device);
  device.set(simd::parallel::sum_rows);
  device.set(simd::parallel::norm);
  device.set(simd::parallel::norm_backward);
  device.set(simd::parallel::activate);
  device.set<Dropout<float>>([](const Dropout<float>& job) { for_each_strip(job, simd::parallel::dropout); });
  device.set(simd::parallel::attention);
  device.set(simd::parallel::attention_backward);
  device.set(simd::parallel::rotate);
  device.set<ScanLogits<float>>([](const ScanLogits<float>& job) { scan_in_strips(job, simd::scan_logits); });
  device.set<MergeGradients>(portable<TunedChunks>);
  device.set<ClipGradients<float>>(portable<TunedChunks>);
  device.set<AdamStep<float>>(portable<TunedChunks>);
  set.pack = pack<false>;
  if (extensions.vnni) set.pack = pack<HWY_TARGET == HWY_AVX3>;
  set.pack_codes = [](const QuantizedRows& rows, Index out, Index in,
                      Arena& arena) -> std::shared_ptr<const HostMatrix> {
    return std::make_shared<simd::PackedCodes>(rows, out, in, arena);
  };
  set.multiply_add = simd::multiply_add;
#if HWY_TARGET == HWY_AVX3
  if (extensions.bfloat16) set.rounding_devices[MatmulPrecision::bfloat16] = with_products<simd::BFloat16>(set.device);
  if (extensions.vnni) set.rounding_devices[MatmulPrecision::int16] = with_products<simd::Int16>(set.device);
#elif HWY_TARGET == HWY_AVX2
  set.rounding_devices[MatmulPrecision::int16] = with_products<simd::Int16>(set.device);
#endif
  return set;
}

}  // namespace heed
