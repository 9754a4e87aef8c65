#include "inference/workers.hpp"

#include <heed/error.hpp>
#include <heed/runtime.hpp>

namespace heed {

std::shared_ptr<ThreadPool> make_pool(int threads) {
  if (threads < 0) throw UsageError("the number of threads cannot be negative");
  return std::make_shared<ThreadPool>(threads);
}

void Workers::parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) const {
  struct Visit {
    std::atomic<int>& callers;
    bool alone = callers++ == 0;
    ~Visit() { --callers; }
  } const visit{callers_};

  const Runtime kernels({.threads = 1});  // the pool's threads compute as this one does
  if (pool->size() > 1 && (count > 1 || visit.alone)) return pool->for_each(count, work);
  for (std::size_t i = 0; i < count; ++i) work(i);
}

void Workers::parallel_for_small(std::size_t count, const std::function<void(std::size_t)>& work) const {
  constexpr std::size_t group = 32;
  const auto do_group = [&](std::size_t g) {
    for (std::size_t i = g * group; i < std::min(count, (g + 1) * group); ++i) work(i);
  };
  count <= group ? do_group(0) : parallel_for((count + group - 1) / group, do_group);
}

}  // namespace heed
