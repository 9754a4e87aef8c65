// The bytes of a file or a pipe, unpacked if they are compressed or the one file of an archive. Parquet
// becomes JSON Lines.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "data/unpack.hpp"
#include "support/files.hpp"

namespace heed {

class ByteStream {
 public:
  /// `-` is standard input. Throws Error, naming the file, if it cannot be opened.
  explicit ByteStream(const std::string& path);

  /// Appends the next bytes, which may be none; plain or gzipped input is waited for at most once. False at the end.
  /// Throws Error with the cause alone, after appending what was sound.
  bool read(std::string& bytes);
  /// Whether `read` would not wait.
  bool ready() const { return size_ || source_->ready(); }
  /// The share of a regular file that has been read.
  std::optional<double> fraction_read() const;

  /// The descriptor of the zip archive, once `read` has refused it for being an Excel workbook.
  std::optional<int> workbook() const { return workbook_; }

 private:
  void recognise();
  int seekable();
  void open_zip();
  void read_ahead(std::uint64_t size) const;

  std::string path_;
  Descriptor file_;
  std::optional<std::uint64_t> size_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy_{nullptr, std::fclose};
  std::optional<int> workbook_;
  std::unique_ptr<ByteSource> source_;
  int layers_ = 0;
  std::string head_;  ///< of `source_`, until its format is recognised
  bool recognised_ = false;
  bool may_look_ahead_ = false;
};

}  // namespace heed
