// The one reader of text files.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/text_stream.hpp"

namespace heed {

inline constexpr std::size_t max_line_bytes = std::size_t{16} << 20;

/// Streams the lines of a file as valid UTF-8 without their line ends, whatever its compression, encoding and form of
/// newline. Throws Error, naming the file and the line, for what it cannot read.
class LineReader {
 public:
  /// `-` is standard input.
  explicit LineReader(const std::string& path, const ReadOptions& options = {});
  explicit LineReader(TextStream text);
  LineReader(LineReader&&) noexcept;
  LineReader& operator=(LineReader&&) noexcept;
  ~LineReader();

  /// False at the end. A line from a pipe or a terminal is handed over as soon as it is complete.
  bool next(std::string& line);
  /// Whether `next` would return without waiting for input. Always true for a regular file.
  bool ready();

  /// The path, or `standard input`.
  const std::string& name() const;
  /// The number of the line last handed over, from 1.
  std::size_t line_number() const;
  /// What ended that line, if it was not the last.
  const std::string& line_end() const;
  /// The share of the input that has been handed over, roughly, if its size is known.
  std::optional<double> fraction_read() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

std::vector<std::string> read_lines(const std::string& path, const ReadOptions& options = {});

}  // namespace heed
