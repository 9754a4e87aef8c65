// Compressed streams and archives, through libarchive. Errors give the cause alone.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace heed {

class ArchiveReader {
 public:
  virtual ~ArchiveReader() = default;

  /// Moves on to the next regular file, and gives its path.
  virtual std::optional<std::string> next_file() = 0;
  /// The next bytes of that file, which stay valid until the next call, or none at its end.
  virtual std::string_view read() = 0;
  /// How far into the input that is.
  virtual std::uint64_t position() const = 0;
};

struct ArchiveModule {
  /// Gives the next bytes, which stay valid until the next call, or none at the end.
  using Input = std::function<std::string_view()>;

  /// `format` is `tar`, or `xz`, `bzip2` or `zstd`, which hold one file.
  std::unique_ptr<ArchiveReader> (*stream)(std::string_view format, Input input);
  /// A zip archive in a regular file, whose offset this moves.
  std::unique_ptr<ArchiveReader> (*zip_file)(int descriptor);
  /// A zip archive in memory. A file that is not compressed is read as one view into it, and its CRC is not checked.
  std::unique_ptr<ArchiveReader> (*zip_bytes)(std::string_view bytes);
};

inline constexpr const char* without_libarchive =
    "unpacking it needs libarchive, and this heed was built without; install it and build again";

/// Throws Error if heed was built without libarchive. The library links libarchive, so that it needs no file beside
/// it. The tool defines this function itself and loads heed-archive.so, which saves a millisecond at every start.
const ArchiveModule& archive_module();

}  // namespace heed
