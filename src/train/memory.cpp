#include "train/memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <heed/backend/buffer_pool.hpp>
#include <heed/error.hpp>

namespace heed {
namespace {

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double bytes = 0; std::ifstream(file) >> bytes) limit = std::min(limit, bytes);
  }
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit set{}; getrlimit(resource, &set) == 0) limit = std::min(limit, static_cast<double>(set.rlim_cur));
  }
  return limit;
}

}  // namespace

double training_memory(const ModelConfig& config, int threads, bool averages) {
  const double copy = sizeof(float) * static_cast<double>(parameter_count(config));
  // The weights, two moments, the average, and a gradient for each thread.
  const double state = copy * (3 + int{averages} + threads);
  // These are fitted to measured peaks, and allow for the blocks that a thread keeps for reuse.
  constexpr double program = 40e6;
  constexpr double micro_batch_tokens = 400;
  const double per_token = sizeof(float) * (16.0 * config.width + 2.0 * config.feed_forward) *
                           (config.encoder_layers + config.decoder_layers);
  const double updating = threads * (30e6 + micro_batch_tokens * per_token);
  const double validating = copy + threads * 70e6;
  return program + state + std::max(updating, validating);
}

void check_memory(const ModelConfig& config, int threads, bool averages) {
  constexpr double gibibyte = 1 << 30;
  const double needed = training_memory(config, threads, averages);
  const double limit = memory_limit();
  if (needed <= limit) return;
  throw Error(
      fmt::format("training {:.1f} million parameters with --threads {} needs about {:.1f} GiB of memory, and "
                  "there are {:.1f} GiB; choose a smaller model or vocabulary, or fewer threads",
                  static_cast<double>(parameter_count(config)) / 1e6, threads, needed / gibibyte, limit / gibibyte));
}

void release_buffers(WorkerPool& pool) {
  pool.run([](int) { release_unused_memory(); });
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace heed
