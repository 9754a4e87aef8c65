// The layers between a file and its text: compression and archives. Errors give the cause alone.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <heed/error.hpp>

namespace heed {

/// Text packs to about a third. Past this size, data that packs far better is not a corpus.
inline constexpr std::uint64_t always_unpacked_bytes = std::uint64_t{128} << 20;
inline constexpr std::uint64_t max_packing_ratio = 250;
inline constexpr std::size_t chunk_bytes = std::size_t{64} << 10;

struct PackedTooDensely : Error {
  PackedTooDensely();
};

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Appends the next bytes, which may be none. False at the end. Throws Error after appending what was sound.
  bool read(std::string& bytes);
  /// Whether `read` would not wait.
  virtual bool ready() const = 0;
  /// How many bytes of the file on the disk have been used.
  virtual std::uint64_t position() const = 0;
  /// Whether more than `size` bytes have been read, and more than the limit allows for so much of the file.
  bool unpacks_beyond(std::uint64_t size) const;

 private:
  virtual bool fetch(std::string& bytes) = 0;

  std::uint64_t produced_ = 0;
};

/// The content of `packed`, from which `head` was read already. `format` is gzip, xz, bzip2, zstd or tar. An archive
/// of several files is refused, with their names, at the end of the first.
std::unique_ptr<ByteSource> unpacked(std::string_view format, std::string head, std::unique_ptr<ByteSource> packed);

/// The paths in a zip archive, less what macOS adds; at most 10,000.
std::vector<std::string> zip_listing(int descriptor);
/// The content of the file at `path` in it.
std::unique_ptr<ByteSource> unzipped(int descriptor, const std::string& path);

/// Throws Error, listing them, unless an archive with these paths has just one file.
void require_one_file(const std::vector<std::string>& paths);

}  // namespace heed
