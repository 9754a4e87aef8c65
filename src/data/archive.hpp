// Compressed streams and archives, through libarchive. Errors give the cause alone.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace heed {

class Archive {
 public:
  /// Gives the next bytes, which stay valid until the next call, or none at the end.
  using Input = std::function<std::string_view()>;

  /// `format` is `tar`, or `xz`, `bzip2` or `zstd`, which hold one file.
  Archive(std::string_view format, Input input);
  /// A zip archive in a regular file, whose offset this moves.
  explicit Archive(int descriptor);
  /// A zip archive in memory. A file that is not compressed is read as one view into it, and its CRC is not checked.
  explicit Archive(std::string_view bytes);
  ~Archive();

  /// Moves on to the next regular file, and gives its path.
  std::optional<std::string> next_file();
  /// The next bytes of that file, which stay valid until the next call, or none at its end.
  std::string_view read();
  /// How far into the input that is.
  std::uint64_t position() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace heed
