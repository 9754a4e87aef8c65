// A device: where tensors live, and a kernel for each job.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <heed/backend/layer_jobs.hpp>
#include <heed/backend/optimizer_jobs.hpp>
#include <heed/backend/tensor_jobs.hpp>

namespace heed::detail {

/// Memory that the host cannot address. Its calls take effect in one order with the device's jobs, so a block may be
/// released while jobs that use it still wait. Any thread may call.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* block, std::size_t bytes) noexcept = 0;
  /// `from` may change as soon as this returns.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for all jobs so far, and throws the error of any that failed.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
};

template <class Job>
struct Slot {
  void (*kernel)(const Job&) = nullptr;
};

template <class... Jobs>
struct Slots : Slot<Jobs>... {
  template <class Job>
  void set(void (*kernel)(const Job&)) {
    Slot<Job>::kernel = kernel;
  }
};

/// Every job that a device has to run. Those of layers and optimizers are for float; double runs on the host alone.
using Kernels = Slots<Fill, Copy, Map, Reduce, FindExtreme, CumulativeSum, Sort, Gather, ScatterAdd, Softmax<float>,
                      SoftmaxBackward<float>, Categorical<float>, Gemm<float>, BatchedGemm<float>, PackedGemm, Unpack,
                      SumRows<float>, Norm<float>, NormBackward<float>, Activate<float>, Dropout<float>,
                      Attention<float>, AttentionBackward<float>, Rotate<float>, CrossEntropy<float>, ScanLogits<float>,
                      Sample<float>, MergeGradients, ClipGradients<float>, AdamStep<float>>;

/// A kernel may return before its job has run. It must by then have copied the layouts and lists that the job refers
/// to.
struct Device : Kernels {
  const char* name = "cpu";
  /// Null for the host's own. There an empty slot gets the job's portable kernel, and elsewhere it is an error.
  DeviceMemory* memory = nullptr;
  /// How many tokens a forward and backward pass should hold. On a CPU their activations then stay in cache.
  Index pass_tokens = 400;
  /// Calls `task(closure, i)` for each `i` below `count`, on the threads that are free. May be null.
  void (*parallel_for)(Index count, void (*task)(const void*, Index), const void* closure) = nullptr;
};

/// Null stands for the host with its portable kernels.
[[gnu::visibility("default")]] inline thread_local constinit const Device* active_device = nullptr;

inline DeviceMemory* memory_of(const Device* device) { return device != nullptr ? device->memory : nullptr; }
inline std::string name_of(const Device* device) { return device != nullptr ? device->name : "cpu"; }

/// Puts a device in use on this thread for a scope.
class DeviceScope {
 public:
  explicit DeviceScope(const Device* device) : outer_(std::exchange(active_device, device)) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() { active_device = outer_; }

 private:
  const Device* outer_;
};

[[noreturn, gnu::cold]] inline void throw_no_kernel(const char* what) {
  throw Error("the device '" + name_of(active_device) + "' has no kernel for " + what +
              "; use float and heed's own operations, or the CPU");
}

template <class Job>
void launch(const Job& job) {
  if (const Device* device = active_device) {
    if constexpr (std::is_base_of_v<Slot<Job>, Kernels>) {
      if (const auto kernel = static_cast<const Slot<Job>*>(device)->kernel) return kernel(job);
    }
    if (device->memory != nullptr) throw_no_kernel("this operation on this element type");
  }
  portable(job);
}

/// Calls `task(i)` for each `i` below `count`: on the threads of a CPU's Runtime, and otherwise in order.
template <class Task>
void parallel_for(Index count, const Task& task) {
  const auto call = [](const void* closure, Index i) { (*static_cast<const Task*>(closure))(i); };
  if (active_device != nullptr && active_device->parallel_for != nullptr) {
    return active_device->parallel_for(count, call, &task);
  }
  for (Index i = 0; i < count; ++i) task(i);
}

}  // namespace heed::detail

namespace heed {

/// As the first argument, it asks for a loss or a norm as a tensor. A number would have to wait for the device.
inline constexpr struct OnDevice {
} on_device;

}  // namespace heed
