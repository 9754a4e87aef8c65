#include "device/cpu/machine.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <vector>

// Weak, as another BLAS may stand in for OpenBLAS.
extern "C" {
__attribute__((weak)) char* openblas_get_corename();
__attribute__((weak)) void openblas_set_num_threads(int);
__attribute__((weak)) int blas_thread_shutdown_();
}

namespace heed {

// Each is target.cpp, compiled for that instruction set.
KernelSet avx3_kernels(Extensions);
KernelSet avx2_kernels(Extensions);
KernelSet sse4_kernels(Extensions);
KernelSet neon_kernels(Extensions);

namespace {

#ifdef __x86_64__
/// clang's `__builtin_cpu_supports` does not know it.
bool has_f16c() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}

/// On Intel's processors, the vector instruction for bfloat16 does no more in a cycle than the one for floats. Zen 3
/// multiplies 16-bit integers in two of its pipes, as it does floats, and Zen 2 in one.
MatmulPrecision fastest_precision() {
  using enum MatmulPrecision;
  if (!__builtin_cpu_is("amd")) return float32;
  return __builtin_cpu_supports("avx512bf16") ? bfloat16 : __builtin_cpu_is("amdfam19h") ? int16 : float32;
}
#else
MatmulPrecision fastest_precision() { return MatmulPrecision::float32; }
#endif

std::vector<KernelSet> supported_sets() {
  std::vector<KernelSet> sets;
  const auto add = [&](const char* name, KernelSet set) {
    set.name = name;
    sets.push_back(set);
  };
#if defined(__x86_64__)
  // All that Highway's targets turn on.
  const bool sse4 =
      __builtin_cpu_supports("ssse3") && __builtin_cpu_supports("sse4.1") && __builtin_cpu_supports("sse4.2");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx") && __builtin_cpu_supports("avx2") &&
                    __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                    has_f16c();
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  const bool vnni = avx512 && __builtin_cpu_supports("avx512vnni"), bfloat16 = __builtin_cpu_supports("avx512bf16");
  if (vnni) add(bfloat16 ? "AVX-512 VNNI BF16" : "AVX-512 VNNI", avx3_kernels({.vnni = true, .bfloat16 = bfloat16}));
  if (avx512) add("AVX-512", avx3_kernels({}));
  if (avx2) add("AVX2", avx2_kernels({}));
  if (sse4) add("SSE4", sse4_kernels({}));
#elif defined(__aarch64__)
  add("NEON", neon_kernels({}));
#endif
  add("portable", {.device = portable_device()});
  return sets;
}

}  // namespace

std::span<const KernelSet> kernel_sets() {
  static const std::vector<KernelSet> sets = supported_sets();
  return sets;
}

const detail::Device& cpu_device(MatmulPrecision request) {
  if (request == MatmulPrecision::fastest) request = fastest_precision();
  for (const KernelSet& set : kernel_sets())
    if (set.rounding_devices.contains(request)) return set.rounding_devices.at(request);
  return kernel_sets().front().device;
}

MatmulPrecision resolved(MatmulPrecision request) {
  if (&cpu_device(request) == &kernel_sets().front().device) return MatmulPrecision::float32;
  return request == MatmulPrecision::fastest ? fastest_precision() : request;
}

Machine describe_machine() {
  return {kernel_sets().front().name,
          openblas_get_corename ? std::string("OpenBLAS, ") + openblas_get_corename() + " kernel" : "not OpenBLAS"};
}

void stop_blas_threads() {
  if (openblas_set_num_threads) openblas_set_num_threads(1);
  if (blas_thread_shutdown_) blas_thread_shutdown_();
}

}  // namespace heed
