// Large blocks of zeros straight from the system.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>

namespace heed {

/// Memory that costs nothing until it is touched, and comes in huge pages where the system grants them.
class Pages {
 public:
  explicit Pages(std::size_t bytes);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  template <class T>
  std::span<T> as() const {
    return {static_cast<T*>(start_), bytes_ / sizeof(T)};
  }

 private:
  std::size_t bytes_, mapped_bytes_;
  void *mapping_, *start_;
};

/// Hands out parts of large Pages, so that small matrices get huge pages too. Any thread may take one.
class Arena {
 public:
  /// Zeros that start at a cache line, and may outlive this.
  std::shared_ptr<float> take(std::size_t floats);

 private:
  std::mutex lock_;
  std::shared_ptr<Pages> pages_;
  std::span<float> rest_;
  std::size_t taken_ = 0;
};

}  // namespace heed
