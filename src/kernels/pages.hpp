// Large blocks of zeros straight from the system.
#pragma once

#include <cstddef>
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

}  // namespace heed
