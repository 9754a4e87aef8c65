#include "device/gpus.hpp"

#include <fmt/core.h>

#include <atomic>
#include <mutex>

#include "support/module.hpp"
#include "support/option_values.hpp"
#include "support/system.hpp"

namespace heed {
namespace {

std::atomic<detail::Gpu*> opened_gpu = nullptr;

const detail::CudaModule& cuda_module() {
  void* entry =
      module_symbol("cuda", "heed_cuda_1",
                    "this heed has no CUDA support; install the heed-cuda wheel, or build it with -Dcuda=enabled",
                    installed_module_folder());
  return *reinterpret_cast<decltype(&heed_cuda_1)>(entry)();
}

int rank_on_machine() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const auto rank = whole_number<int>(environment(name))) return *rank;
  }
  return 0;
}

}  // namespace

std::vector<detail::GpuInfo> list_gpus() { return cuda_module().list(); }

detail::Gpu& open_gpu(std::optional<int> number) {
  static std::mutex lock;
  const std::lock_guard guard(lock);
  if (detail::Gpu* gpu = opened_gpu) {
    if (number.value_or(gpu->info.number) == gpu->info.number) return *gpu;
    throw UsageError(fmt::format("this process uses cuda:{0} already, and can have one GPU; start another for cuda:{1}",
                                 gpu->info.number, *number));
  }
  const std::vector<detail::GpuInfo> all = list_gpus();
  // A launcher may show each rank just its own GPU.
  const std::size_t wanted = number.value_or(rank_on_machine() % all.size());
  if (wanted >= all.size())
    throw Error(
        fmt::format("there is no GPU cuda:{}; the last is cuda:{}, as heed info shows", wanted, all.size() - 1));
  if (all[wanted].major < 8) {
    throw Error(fmt::format("cuda:{} ({}) is too old; heed needs compute capability 8.0 (Ampere) or later", wanted,
                            describe_gpu(all[wanted])));
  }
  opened_gpu = &cuda_module().open(all[wanted]);
  return *opened_gpu;
}

detail::Gpu* gpu_of(const detail::Device* device) {
  detail::Gpu* gpu = opened_gpu;
  return memory_of(device) == gpu ? gpu : nullptr;
}

std::string describe_gpu(const detail::GpuInfo& gpu) {
  return fmt::format("{}, {:.1f} GiB, compute capability {}.{}", gpu.name, static_cast<double>(gpu.memory) / (1 << 30),
                     gpu.major, gpu.minor);
}

}  // namespace heed
