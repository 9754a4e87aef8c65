// The bytes of a file or a pipe, unpacked if they are gzipped.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "support/files.hpp"

namespace heed {

class ByteStream {
 public:
  /// `-` is standard input. Throws Error, naming the file, if it cannot be opened.
  explicit ByteStream(const std::string& path);
  ~ByteStream();

  /// Waits for input at most once, and appends what came of it, which may be nothing. False at the end. Throws Error
  /// with the cause alone, after appending what was sound.
  bool read(std::string& bytes);
  /// Whether `read` would not wait.
  bool ready() const;
  /// The share of a regular file that has been read.
  std::optional<double> fraction_read() const;

 private:
  class Inflater;

  bool fetch();
  bool read_packed(std::string& bytes);
  bool unpacks_beyond(std::uint64_t size) const;
  bool will_pass_limit() const;

  std::string path_;
  Descriptor file_;
  std::optional<std::uint64_t> size_;
  std::uint64_t fetched_ = 0;
  std::string pending_;
  bool recognised_ = false;
  bool may_look_ahead_ = false;
  std::unique_ptr<Inflater> inflater_;
};

}  // namespace heed
