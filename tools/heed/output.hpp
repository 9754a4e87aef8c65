// Results go to stdout, and everything else to stderr.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace heed::cli {

/// Writes to stdout as it is, buffered. Throws Error if that fails, as on a full disk. If the reader has gone, the
/// process ends quietly.
void print(std::string_view text);
void flush_output();

bool stdout_is_terminal();

/// "heed: warning: MESSAGE", made safe for a terminal.
std::string warning_line(std::string_view message);
/// Prints that line to stderr.
void warn(std::string_view message);

/// Prints the first few warnings of each kind, and in the end how many there were.
class WarningLog {
 public:
  explicit WarningLog(std::size_t shown = 10) : shown_(shown) {}
  void add(const std::string& location, const std::string& warning, bool always = false);
  /// `lister` is how to get them all.
  void sum_up(std::string_view lister) const;

 private:
  std::size_t shown_;
  std::map<std::string, std::size_t> counts_;
};

/// The texts that failed while the others went on.
class FailedTexts {
 public:
  /// Prints the cause to stderr, and returns the line of JSON that takes the place of the text's result.
  std::string add(std::size_t line, const std::string& location, std::string_view cause);
  std::size_t count() const { return count_; }
  /// Throws AlreadyReported if there is any.
  void finish() const;

 private:
  std::size_t count_ = 0;
};

/// For `main` to catch, which then exits with 1.
struct AlreadyReported {};

/// Thrown by `print` and `flush_output` when the pipe is closed, for `main` to catch.
struct ReaderGone {};

}  // namespace heed::cli
