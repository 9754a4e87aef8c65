// Threads that run one function side by side.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "device/cpu/task_queue.hpp"

namespace heed {

/// The processors that this process may use: its affinity mask, capped by a container's quota.
int available_threads();

class ThreadPool {
 public:
  /// `threads` counts the caller of `run`; 0 means `available_threads()`.
  explicit ThreadPool(int threads = 0);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(failures_.size()); }

  /// Calls `work(worker)` once for each worker, 0 being this thread, and waits for all. Rethrows the exception of the
  /// lowest worker that threw. Calls from several threads take turns; `work` must not call `run` on the same pool.
  /// Workers compute as the caller does, and one that has finished serves the `TaskQueue` of one that has not.
  template <class Work>
  void run(const Work& work) {
    dispatch([](const void* closure, int worker) { (*static_cast<const Work*>(closure))(worker); }, &work);
  }

  /// Calls `work(i)` for each `i` below `count`; a free worker takes the next. This thread takes 0.
  template <class Work>
  void for_each(std::size_t count, const Work& work) {
    std::atomic<std::size_t> next = 1;
    run([&](int worker) {
      for (std::size_t i = worker == 0 ? 0 : next++; i < count; i = next++) work(i);
    });
  }

  /// From now on, whenever they are not in `run`, the other workers serve this thread's queue, which is returned. Just
  /// this thread may then use the pool.
  TaskQueue* attach();

 private:
  using Call = void (*)(const void*, int);
  void dispatch(Call call, const void* closure);
  void begin_round(Call call, const void* closure);
  void end_round();
  void begin_serving();
  void attempt(int worker);
  TaskQueue* least_helped();
  void serve(int worker);
  void stop();

  std::mutex turn_;
  std::vector<TaskQueue> queues_;
  std::vector<std::exception_ptr> failures_;
  std::vector<std::thread> threads_;
  alignas(64) std::atomic<int> round_ = 0;
  bool attached_ = false;
  KernelState state_;
  Call call_ = nullptr;
  const void* closure_ = nullptr;
  alignas(64) std::atomic<int> finished_ = 0;
};

}  // namespace heed
