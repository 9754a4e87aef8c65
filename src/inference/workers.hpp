// The threads of a loaded model, which any number of callers share.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "device/cpu/thread_pool.hpp"

namespace heed {

/// Throws UsageError for a negative number.
std::shared_ptr<ThreadPool> make_pool(int threads);
inline std::shared_ptr<ThreadPool> borrow_pool(ThreadPool& pool) { return {std::shared_ptr<void>(), &pool}; }

struct Workers {
  explicit Workers(std::shared_ptr<ThreadPool> threads) : pool(std::move(threads)) {}

  /// Calls `work(i)` for each `i` below `count`. Several run side by side. A single one runs on this thread, with the
  /// help of the pool unless another call has it.
  void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) const;
  /// Calls `work(i)` for each `i` below `count`, for jobs as small as tokenizing a sentence.
  void parallel_for_small(std::size_t count, const std::function<void(std::size_t)>& work) const;

  std::shared_ptr<ThreadPool> pool;

 private:
  mutable std::atomic<int> callers_ = 0;
};

}  // namespace heed
