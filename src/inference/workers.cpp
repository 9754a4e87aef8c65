#include "inference/workers.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include <heed/error.hpp>
#include <heed/runtime.hpp>

#include "device/cpu/thread_pool.hpp"

namespace heed {

Workers::Workers(int threads, std::string device) : device_(std::move(device)) {
  if (threads < 0) throw UsageError("the number of threads cannot be negative");
  pool_ = std::make_shared<ThreadPool>(threads);
}

Workers::Workers(ThreadPool& pool, std::string device)
    : pool_(std::shared_ptr<void>(), &pool), device_(std::move(device)) {}

std::size_t Workers::threads() const { return pool_->size(); }

void Workers::on_device(const std::function<void()>& work) const {
  // The pool's threads compute as the one that calls it does, so they need no Runtime of their own.
  const Runtime runtime({.threads = 1, .device = device_});
  work();
}

void Workers::run(const std::function<void()>& work) const {
  parallel_for(1, [&](std::size_t) { work(); });
}

void Workers::parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                           const OnProgress& on_progress) const {
  if (count == 0) return;
  struct Visit {
    std::atomic<int>& callers;
    bool alone = callers++ == 0;
    ~Visit() { --callers; }
  } const visit{callers_};

  const std::thread::id caller = std::this_thread::get_id();
  const auto one = [&](std::size_t i) {
    if (on_progress && std::this_thread::get_id() == caller)
      on_progress(static_cast<double>(i) / static_cast<double>(count));
    work(i);
  };
  on_device([&] {
    if (pool_->size() > 1 && (count > 1 || visit.alone)) return pool_->for_each(count, one);
    for (std::size_t i = 0; i < count; ++i) one(i);
  });
}

void Workers::parallel_for_small(std::size_t count, const std::function<void(std::size_t)>& work) const {
  constexpr std::size_t group = 32;
  const auto do_group = [&](std::size_t g) {
    for (std::size_t i = g * group; i < std::min(count, (g + 1) * group); ++i) work(i);
  };
  count <= group ? do_group(0) : parallel_for((count + group - 1) / group, do_group);
}

}  // namespace heed
