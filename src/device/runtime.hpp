// What a Runtime holds.
#pragma once

#include <utility>

#include <heed/runtime.hpp>

#include "device/cpu/machine.hpp"
#include "device/cpu/thread_pool.hpp"
#include "device/devices.hpp"

namespace heed {

struct detail::RuntimeState {
  explicit RuntimeState(const RuntimeOptions& options)
      : precision(precision_on(options.device, options.matmul_precision)),
        device(find_device(options.device, precision)),
        pool(options.threads),
        outer(std::exchange(TaskQueue::own(), pool.attach())) {}
  ~RuntimeState() { TaskQueue::own() = outer; }

  static RuntimeState& of(const Runtime& runtime) { return *runtime.state_; }

  MatmulPrecision precision;
  const Device& device;
  KernelStateScope kernels{KernelState::of(device)};
  ThreadPool pool;
  TaskQueue* outer;
};

/// For the thread that made the runtime.
inline ThreadPool& pool_of(const Runtime& runtime) { return detail::RuntimeState::of(runtime).pool; }

}  // namespace heed
