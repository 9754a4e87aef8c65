// A sequence of bytes that may be too large for memory.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace heed {

/// It moves to a file without a name once it is large, so nothing is left behind however the process ends.
class Spool {
 public:
  /// The file lies in `folder`, or else in the user's cache.
  explicit Spool(std::optional<std::string> folder) : folder_(std::move(folder)) {}

  void append(std::string_view bytes);
  /// Forgets all but the first `size` bytes. Nothing may be appended afterwards.
  void truncate(std::size_t size);
  const std::optional<std::string>& folder() const { return folder_; }
  std::size_t size() const { return written_ + pending_.size(); }

  /// Any number of threads may read at once.
  void read(std::size_t offset, std::span<std::byte> to) const;
  std::string text(std::size_t first, std::size_t last) const;

 private:
  std::optional<std::string> folder_;
  std::optional<Descriptor> file_;
  std::size_t written_ = 0;
  std::string pending_;
};

}  // namespace heed
