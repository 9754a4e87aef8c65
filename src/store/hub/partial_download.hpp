// A file that grows over several attempts, and gets its name once it is whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace heed {

class PartialDownload {
 public:
  /// Ends the name of a part that waits for the next pull.
  static constexpr std::string_view kept_extension = ".heed-incomplete";

  /// With `is_kept` it goes on from what an earlier one left, and leaves what it has. That is safe only if the whole
  /// will be checked. Hold the folder's lock.
  PartialDownload(const std::filesystem::path& file, bool is_kept);
  PartialDownload(const PartialDownload&) = delete;
  PartialDownload& operator=(const PartialDownload&) = delete;
  ~PartialDownload();

  std::uint64_t size() const { return std::filesystem::file_size(partial_); }
  void append(std::string_view bytes);
  void clear();
  void commit();
  const std::filesystem::path& path() const { return partial_; }

 private:
  void check(bool succeeded) const;

  std::filesystem::path file_, partial_;
  bool is_kept_;
  Descriptor descriptor_;
};

}  // namespace heed
