// The seam between the headers and the compiled library: which kernel does a job on this thread.
#pragma once

#include <type_traits>
#include <utility>

#include <heed/backend/jobs.hpp>
#include <heed/backend/vector_jobs.hpp>

namespace heed::detail {

template <class Job>
struct Slot {
  void (*kernel)(const Job&) = nullptr;
};

template <template <class> class... Jobs>
struct Slots : function::VectorSlots, Slot<Jobs<float>>... {
  template <class Job>
  void set(void (*kernel)(const Job&)) {
    Slot<Job>::kernel = kernel;
  }
};

/// Kernels for float. An empty slot, and every other element type, gets the job's `portable` overload.
struct KernelTable : Slots<Gemm, SumRows, Softmax, Norm, NormBackward, Activate, Dropout, Attention, AttentionBackward,
                           Rotate, CrossEntropy, ScanLogits, MergeGradients, SumSquares, AdamStep> {
  /// Calls `task(closure, i)` for each `i` below `count`, on the threads that are free.
  void (*parallel_for)(Index count, void (*task)(const void*, Index), const void* closure) = nullptr;
};

inline thread_local constinit const KernelTable* active_kernels = nullptr;

/// Puts a table in use on this thread for a scope.
class KernelScope {
 public:
  explicit KernelScope(const KernelTable* table) : outer_(std::exchange(active_kernels, table)) {}
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;
  ~KernelScope() { active_kernels = outer_; }

 private:
  const KernelTable* outer_;
};

template <class Job>
void launch(const Job& job) {
  if constexpr (std::is_base_of_v<Slot<Job>, KernelTable>) {
    const Slot<Job>* slot = active_kernels;
    if (slot != nullptr && slot->kernel != nullptr) return slot->kernel(job);
  }
  portable(job);
}

/// Calls `task(i)` for each `i` below `count`: under a Runtime on all its threads, and otherwise in order.
template <class Task>
void parallel_for(Index count, const Task& task) {
  const auto call = [](const void* closure, Index i) { (*static_cast<const Task*>(closure))(i); };
  if (active_kernels != nullptr && active_kernels->parallel_for != nullptr) {
    return active_kernels->parallel_for(count, call, &task);
  }
  for (Index i = 0; i < count; ++i) task(i);
}

}  // namespace heed::detail
