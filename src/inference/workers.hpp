// The threads of a loaded model, which any number of callers share, and the device that they compute on.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

namespace heed {

class ThreadPool;

/// Told what share of some work is done.
using OnProgress = std::function<void(double)>;

class Workers {
 public:
  /// Throws UsageError for a negative number.
  Workers(int threads, std::string device);
  /// `pool` must outlive this.
  Workers(ThreadPool& pool, std::string device);

  ThreadPool& pool() const { return *pool_; }
  std::size_t threads() const;

  /// Calls `work` on this thread, with the device in use.
  void on_device(const std::function<void()>& work) const;
  /// The same with the help of the pool, unless another call has it.
  void run(const std::function<void()>& work) const;
  /// Calls `work(i)` for each `i` below `count`, side by side. `on_progress` is called on this thread.
  void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                    const OnProgress& on_progress = {}) const;
  /// The same for jobs as small as tokenizing a sentence, which must call `run` for anything on tensors.
  void parallel_for_small(std::size_t count, const std::function<void(std::size_t)>& work) const;

 private:
  std::shared_ptr<ThreadPool> pool_;
  std::string device_;
  mutable std::atomic<int> callers_ = 0;
};

}  // namespace heed
