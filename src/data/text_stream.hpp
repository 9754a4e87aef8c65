// The text of a file or a pipe as valid UTF-8, whatever its compression and encoding.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/errors.hpp"

namespace heed {

struct ReadOptions {
  /// The value of `--encoding`: a name that iconv knows, or empty to go by the content.
  std::string encoding;
  Warn warn;
};

class TextStream {
 public:
  /// `-` is standard input. Throws Error, naming the file, if it cannot be opened.
  TextStream(const std::string& path, const ReadOptions& options);
  TextStream(TextStream&&) noexcept;
  ~TextStream();

  /// Appends the next whole characters, which may be none. False at the end. Throws Error with the cause alone, once
  /// all text before the fault has been handed over, so that the caller knows its line.
  bool read(std::string& text);
  /// The text that `read` will give next: at least `size` bytes, unless it ends or has a fault before.
  std::string_view peek(std::size_t size);
  /// Whether `read` would not wait.
  bool ready() const;
  /// Whether `peek` could give more than it has without waiting.
  bool has_more_at_hand() const;

  /// The path, or `standard input`.
  const std::string& name() const;
  const Warn& warnings() const;
  /// The share of a regular file that has been read.
  std::optional<double> fraction_read() const;
  /// The descriptor of the zip archive, if `peek` found an Excel workbook in place of text.
  std::optional<int> workbook() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace heed
