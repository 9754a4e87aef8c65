// A cursor over untrusted bytes that cannot leave them.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <heed/error.hpp>

namespace heed {

static_assert(std::endian::native == std::endian::little, "heed: weight files are read as little-endian memory");

/// Cloning a model's repository without Git LFS leaves a short note in place of each large file.
inline void check_not_a_pointer(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    throw Error("this is a Git LFS pointer and not the weights; run `git lfs pull`, or use `heed pull`");
  }
}

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::uint64_t start = 0) : rest_(bytes) { take(start); }

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw Error("the file is cut off or damaged; copy or download it again");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// A little-endian number.
  template <class T>
  T number() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace heed
