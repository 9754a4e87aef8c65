// How a worker that has finished takes on part of the work of one that has not.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "device/cpu/kernel_state.hpp"

namespace heed {

/// Returns once `value` is no longer `old`.
void await_change(const std::atomic<int>& value, int old);

/// Where one thread, the owner, offers tasks to others. The caller of `share` says how work is cut into tasks, and just
/// who does each is left to chance, so results need not depend on timing.
class alignas(64) TaskQueue {
 public:
  /// The queue of the pool's worker that this thread is, or null.
  static TaskQueue*& own();
  /// This thread and those that wait at its queue.
  static Index threads() { return own() ? own()->helpers() + 1 : 1; }

  int helpers() const { return helpers_.load(std::memory_order_relaxed); }
  bool is_open() const { return unclaimed_.load(std::memory_order_relaxed) != closed; }
  void open() { unclaimed_ = 0; }
  void close();

  /// For the owner. Calls `task(i)` for each `i` below `count`, here or on a helper, and waits for all. Rethrows an
  /// exception that one of them threw.
  template <class Task>
  void share(int count, const Task& task) {
    offer(
        count, [](const void* closure, int i) { (*static_cast<const Task*>(closure))(i); }, &task);
  }

  /// For other threads. Does tasks until the queue is closed.
  void help();

 private:
  static constexpr int closed = -1;
  using Call = void (*)(const void*, int);
  void offer(int count, Call call, const void* closure);
  void do_tasks();

  std::atomic<int> unclaimed_ = closed, unfinished_ = 0, helpers_ = 0;
  // These stand still while a task is unfinished, so one who has claimed a task may read them.
  int count_ = 0;
  KernelState state_;
  Call call_ = nullptr;
  const void* closure_ = nullptr;
  std::mutex failure_lock_;
  std::exception_ptr failure_;
};

/// Calls `task(i)` for each `i` below `count`, in any order, on this thread and any that wait at its queue.
template <class Task>
void share_tasks(Index count, const Task& task) {
  if (count > 1 && TaskQueue::own() != nullptr) return TaskQueue::own()->share(static_cast<int>(count), task);
  for (Index i = 0; i < count; ++i) task(i);
}

}  // namespace heed
