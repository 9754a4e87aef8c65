// The memory and the queue of the checked device.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include <heed/backend/device.hpp>
#include <heed/runtime.hpp>

namespace heed {

/// Its memory is a range of addresses that can be neither read nor written, except while the queue runs. That happens
/// at a download and at no other time. New blocks are filled with NaN.
class CheckedQueue final : public detail::DeviceMemory {
 public:
  /// There is one for the process, as there would be one accelerator. It outlives all tensors.
  static CheckedQueue& instance();

  void* allocate(std::size_t bytes) override;
  void release(void* block, std::size_t bytes) noexcept override;
  void upload(void* to, const void* from, std::size_t bytes) override;
  void download(void* to, const void* from, std::size_t bytes) override;

  /// Queues a job, and counts it.
  void launch(std::function<void()> job);
  /// Keeps something alive until the jobs so far have run.
  void keep(std::shared_ptr<const void> object);

  /// Throws Error for an address that is neither null nor in this memory.
  void expect_own(const void* address) const;

  DeviceCounts counts();

 private:
  CheckedQueue();
  void protect(int access) const;

  std::mutex lock_;
  char* start_;
  std::size_t used_ = 0;
  std::multimap<std::size_t, void*> free_;
  std::vector<std::function<void()>> waiting_;
  DeviceCounts counts_;
};

}  // namespace heed
