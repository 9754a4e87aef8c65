// Memory that a thread has used before: it is likely in cache, and costs no page faults.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif
#endif

namespace heed::detail {

/// Free lists of blocks whose sizes double. A block may be given back on any thread.
class BufferPool {
 public:
  static BufferPool& local() {
    // The pool itself has no destructor, so that static tensors may outlive the closing of their thread.
    thread_local constinit BufferPool pool;
    struct Closer {
      ~Closer() {
        pool.release();
        pool.closed_ = true;
      }
    };
    thread_local const Closer closer;
    return pool;
  }

  void* take(std::size_t bytes) {
    if (bytes > largest_block) return fresh(bytes);
    const int rank = rank_of(bytes);
    Link* block = free_[rank];
    if (block == nullptr) return expose(fresh(smallest_block << rank), bytes, rank);
    expose(block, sizeof(Link), rank);
    free_[rank] = block->next;
    held_ -= smallest_block << rank;
    return expose(block, bytes, rank);
  }

  void give(void* memory, std::size_t bytes) noexcept {
    if (bytes > largest_block || closed_ || held_ > most_held) return ::operator delete(memory, alignment);
    const int rank = rank_of(bytes);
    free_[rank] = new (expose(memory, sizeof(Link), rank)) Link{free_[rank]};
    held_ += smallest_block << rank;
    expose(memory, 0, rank);
  }

  void release() noexcept {
    for (int rank = 0; rank < ranks; ++rank) {
      while (free_[rank] != nullptr) ::operator delete(take(smallest_block << rank), alignment);
    }
  }

  /// How often this thread has had to ask the system for memory.
  std::size_t fresh_blocks() const { return fresh_blocks_; }

 private:
  struct Link {
    Link* next;
  };
  static constexpr int ranks = 21;
  /// Widths are mostly powers of two, and batches of about as many rows would straddle two sizes if blocks were too.
  static constexpr std::size_t smallest_block = 80;
  static constexpr std::size_t largest_block = smallest_block << (ranks - 1);
  static constexpr std::size_t most_held = std::size_t{1} << 30;
  static constexpr std::align_val_t alignment{64};

  static int rank_of(std::size_t bytes) {
    return bytes == 0 ? 0 : static_cast<int>(std::bit_width((bytes - 1) / smallest_block));
  }

  /// Tells AddressSanitizer that just the first `bytes` of a block are in use.
  static void* expose(void* block, [[maybe_unused]] std::size_t bytes, [[maybe_unused]] int rank) {
#ifdef ASAN_POISON_MEMORY_REGION
    ASAN_POISON_MEMORY_REGION(block, smallest_block << rank);
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
#endif
    return block;
  }

  void* fresh(std::size_t bytes) {
    ++fresh_blocks_;
    void* block = ::operator new(bytes, alignment);
#ifdef MADV_HUGEPAGE
    // As NumPy does: a pass over a large tensor otherwise waits for the page tables.
    if (constexpr std::size_t huge = std::size_t{2} << 20; bytes >= 4 * huge) {
      const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(block) % huge;
      madvise(static_cast<char*>(block) + skipped, (bytes - skipped) / huge * huge, MADV_HUGEPAGE);
    }
#endif
    return block;
  }

  std::array<Link*, ranks> free_{};
  std::size_t held_ = 0;
  std::size_t fresh_blocks_ = 0;
  bool closed_ = false;
};

template <class T>
struct PoolAllocator {
  using value_type = T;
  PoolAllocator() = default;
  template <class U>
  PoolAllocator(const PoolAllocator<U>&) {}
  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer
  T* allocate(std::size_t count) { return static_cast<T*>(BufferPool::local().take(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { BufferPool::local().give(memory, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const PoolAllocator&) const = default;
};

template <class T>
using PoolVector = std::vector<T, PoolAllocator<T>>;

/// Uninitialised working memory for a kernel.
template <class T>
class Scratch {
 public:
  explicit Scratch(std::size_t count) : count_(count), data_(PoolAllocator<T>().allocate(count)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { PoolAllocator<T>().deallocate(data_, count_); }
  T* data() const { return data_; }

 private:
  std::size_t count_;
  T* data_;
};

}  // namespace heed::detail

namespace heed {

/// Each thread keeps up to 1 GiB of freed tensor memory for reuse. This hands the calling thread's back to the system.
inline void release_unused_memory() { detail::BufferPool::local().release(); }

}  // namespace heed
