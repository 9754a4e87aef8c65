#include "kernels/machine.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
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
KernelSet avx3_kernels(bool vnni);
KernelSet avx2_kernels(bool vnni);
KernelSet sse4_kernels(bool vnni);
KernelSet neon_kernels(bool vnni);

namespace {

std::vector<KernelSet> supported_sets() {
  std::vector<KernelSet> sets;
  const auto add = [&](const char* name, KernelSet set) {
    set.name = name;
    sets.push_back(set);
  };
#if defined(__x86_64__)
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 =
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx512 && __builtin_cpu_supports("avx512vnni")) add("AVX-512 VNNI", avx3_kernels(true));
  if (avx512) add("AVX-512", avx3_kernels(false));
  if (avx2) add("AVX2", avx2_kernels(false));
  if (sse4) add("SSE4", sse4_kernels(false));
#elif defined(__aarch64__)
  add("NEON", neon_kernels(false));
#endif
  add("portable", {});
  return sets;
}

#if defined(__x86_64__)
constexpr std::uint64_t flush_denormals = 0x8040;
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t flush_denormals = 1 << 24;
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t flush_denormals = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t) {}
#endif

}  // namespace

std::span<const KernelSet> kernel_sets() {
  static const std::vector<KernelSet> sets = supported_sets();
  return sets;
}

Machine describe_machine() {
  return {kernel_sets().front().name,
          openblas_get_corename ? std::string("OpenBLAS, ") + openblas_get_corename() + " kernel" : "not OpenBLAS"};
}

void stop_blas_threads() {
  if (openblas_set_num_threads) openblas_set_num_threads(1);
  if (blas_thread_shutdown_) blas_thread_shutdown_();
}

TunedKernels::TunedKernels() : table_(&kernel_sets().front().table), outer_mode_(float_mode()) {
  set_float_mode(outer_mode_ | flush_denormals);
}

TunedKernels::~TunedKernels() { set_float_mode(outer_mode_); }

}  // namespace heed
