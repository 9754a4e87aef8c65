// The texts of a file, one at a time: its lines, or one column of its records.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "data/lines.hpp"

namespace heed {

class TextReader {
 public:
  /// `-` is standard input. `column` is the value of `--columns`, or empty to go by the content.
  TextReader(const std::string& path, const std::string& column, const ReadOptions& options);
  ~TextReader();

  /// False at the end. Every record gives a text, which is empty if its cell is. A line of plain text from a pipe is
  /// handed over as soon as it is complete; records wait until there are enough to choose a column by.
  bool next(std::string& text);
  /// Whether `next` would return without waiting for input.
  bool ready();

  /// The path, or `standard input`.
  const std::string& name() const { return name_; }
  /// Where the text that was last handed over starts, from 1.
  std::size_t line_number() const { return line_; }
  /// The share of the input that has been handed over, if that is known.
  std::optional<double> fraction_read() const { return lines_ ? lines_->fraction_read() : std::nullopt; }

 private:
  class Records;

  std::string name_;
  std::size_t line_ = 0;
  std::optional<LineReader> lines_;
  std::unique_ptr<Records> records_;
};

}  // namespace heed
