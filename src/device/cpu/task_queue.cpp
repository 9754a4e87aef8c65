#include "device/cpu/task_queue.hpp"

#include <chrono>
#include <thread>
#include <utility>

namespace heed {

void await_change(const std::atomic<int>& value, int old) {
  // Waking a sleeping thread costs more than a small product. So spin, then let others have the core, and sleep last.
  const auto start = std::chrono::steady_clock::now();
  while (value.load(std::memory_order_acquire) == old) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > std::chrono::microseconds(500)) {
      value.wait(old, std::memory_order_acquire);
    } else if (waited > std::chrono::microseconds(50)) {
      std::this_thread::yield();
    }
  }
}

TaskQueue*& TaskQueue::own() {
  thread_local constinit TaskQueue* queue = nullptr;
  return queue;
}

void TaskQueue::close() {
  unclaimed_ = closed;
  unclaimed_.notify_all();
}

void TaskQueue::offer(int count, Call call, const void* closure) {
  count_ = count;
  state_ = KernelState::current();
  call_ = call;
  closure_ = closure;
  unfinished_ = count;
  unclaimed_ = count;
  unclaimed_.notify_all();
  do_tasks();
  for (int left = unfinished_; left > 0; left = unfinished_) await_change(unfinished_, left);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void TaskQueue::do_tasks() {
  // A task is not shared out further.
  TaskQueue* const outer = std::exchange(own(), nullptr);
  for (int left = unclaimed_; left > 0; left = unclaimed_) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    try {
      const KernelStateScope same_rounding(state_);
      call_(closure_, count_ - left);
    } catch (...) {
      const std::lock_guard lock(failure_lock_);
      failure_ = std::current_exception();
    }
    --unfinished_;
    unfinished_.notify_one();
  }
  own() = outer;
}

void TaskQueue::help() {
  ++helpers_;
  while (is_open()) {
    do_tasks();
    await_change(unclaimed_, 0);
  }
  --helpers_;
}

}  // namespace heed
