#include "kernels/pages.hpp"

#include <sys/mman.h>

#include <memory>
#include <new>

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

}  // namespace heed
