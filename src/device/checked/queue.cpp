#include "device/checked/queue.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <exception>
#include <new>

namespace heed {
namespace {

/// Addresses alone: memory is taken as it is used.
constexpr std::size_t capacity = std::size_t{64} << 30;

std::size_t block_size(std::size_t bytes) { return std::bit_ceil(std::max<std::size_t>(bytes, 256)); }

}  // namespace

CheckedQueue::CheckedQueue()
    : start_(
          static_cast<char*>(mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (start_ == MAP_FAILED) throw Error("the device 'checked' cannot reserve its 64 GiB of addresses; raise ulimit -v");
}

CheckedQueue& CheckedQueue::instance() {
  static CheckedQueue& queue = *new CheckedQueue();
  return queue;
}

void* CheckedQueue::allocate(std::size_t bytes) {
  const std::lock_guard lock(lock_);
  if (bytes > capacity / 2) throw std::bad_alloc();
  void* block = start_ + used_;
  if (const auto found = free_.find(block_size(bytes)); found != free_.end()) {
    block = found->second;
    free_.erase(found);
  } else {
    if (block_size(bytes) > capacity - used_) throw std::bad_alloc();
    used_ += block_size(bytes);
  }
  waiting_.emplace_back([=] { std::memset(block, 0xff, bytes); });
  return block;
}

void CheckedQueue::release(void* block, std::size_t bytes) noexcept {
  const std::lock_guard lock(lock_);
  free_.emplace(block_size(bytes), block);
}

void CheckedQueue::upload(void* to, const void* from, std::size_t bytes) {
  expect_own(to);
  std::vector<char> copy(static_cast<const char*>(from), static_cast<const char*>(from) + bytes);
  const std::lock_guard lock(lock_);
  waiting_.emplace_back([to, copy = std::move(copy)] { std::memcpy(to, copy.data(), copy.size()); });
}

void CheckedQueue::download(void* to, const void* from, std::size_t bytes) {
  expect_own(from);
  const std::lock_guard lock(lock_);
  ++counts_.synchronizations;
  counts_.bytes_read += static_cast<std::int64_t>(bytes);
  protect(PROT_READ | PROT_WRITE);
  std::exception_ptr first_failure;
  for (const auto& work : std::exchange(waiting_, {})) {
    try {
      work();
    } catch (...) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::memcpy(to, from, bytes);
  protect(PROT_NONE);
  if (first_failure) std::rethrow_exception(first_failure);
}

void CheckedQueue::launch(std::function<void()> job) {
  const std::lock_guard lock(lock_);
  ++counts_.launches;
  waiting_.push_back(std::move(job));
}

void CheckedQueue::keep(std::shared_ptr<const void> object) {
  const std::lock_guard lock(lock_);
  waiting_.emplace_back([object = std::move(object)] {});
}

void CheckedQueue::expect_own(const void* address) const {
  if (address == nullptr ||
      (std::less_equal<const void*>()(start_, address) && std::less<const void*>()(address, start_ + capacity)))
    return;
  throw Error("a job for the device 'checked' has an operand in the memory of the host");
}

DeviceCounts CheckedQueue::counts() {
  const std::lock_guard lock(lock_);
  return counts_;
}

void CheckedQueue::protect(int access) const {
  if (mprotect(start_, used_, access) != 0) throw std::bad_alloc();
}

DeviceCounts checked_device_counts() { return CheckedQueue::instance().counts(); }

}  // namespace heed
