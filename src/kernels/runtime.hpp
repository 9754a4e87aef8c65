// What a Runtime holds.
#pragma once

#include <utility>

#include <heed/runtime.hpp>

#include "kernels/thread_pool.hpp"

namespace heed {

struct detail::RuntimeState {
  explicit RuntimeState(int threads) : pool(threads), outer(std::exchange(TaskQueue::own(), pool.attach())) {}
  ~RuntimeState() { TaskQueue::own() = outer; }

  static RuntimeState& of(const Runtime& runtime) { return *runtime.state_; }

  KernelStateScope kernels{KernelState::tuned()};
  ThreadPool pool;
  TaskQueue* outer;
};

/// For the thread that made the runtime.
inline ThreadPool& pool_of(const Runtime& runtime) { return detail::RuntimeState::of(runtime).pool; }

}  // namespace heed
