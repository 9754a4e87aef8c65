#include "kernels/machine.hpp"

#include <vector>

#include "kernels/task_queue.hpp"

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
    set.table.parallel_for = [](Index count, void (*task)(const void*, Index), const void* closure) {
      share_tasks(count, [&](Index i) { task(closure, i); });
    };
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

}  // namespace heed
