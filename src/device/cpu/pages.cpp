#include "device/cpu/pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

namespace heed {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

}  // namespace

Pages::Pages(std::size_t bytes)
    : bytes_(bytes),
      mapped_bytes_(bytes + (bytes >= huge_page ? huge_page : 1)),
      mapping_(mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      start_(mapping_) {
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  if (bytes < huge_page) return;
  std::size_t space = mapped_bytes_;
  std::align(huge_page, bytes, start_, space);
#ifdef MADV_HUGEPAGE
  madvise(start_, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

Pages::~Pages() { munmap(mapping_, mapped_bytes_); }

std::shared_ptr<float> Arena::take(std::size_t floats) {
  floats = (floats + 15) / 16 * 16;
  const std::lock_guard lock(lock_);
  if (floats > rest_.size()) {
    pages_ = std::make_shared<Pages>(std::max(floats * sizeof(float), std::min(taken_, 16 * huge_page)));
    rest_ = pages_->as<float>();
  }
  taken_ += floats * sizeof(float);
  return {pages_, std::exchange(rest_, rest_.subspan(floats)).data()};
}

}  // namespace heed
