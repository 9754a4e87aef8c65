// Runs the real `heed` binary: that of this build, or the one that HEED_TOOL names.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heed::test {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Launch {
  /// Added to this process's environment, from which `COLUMNS` and `NO_COLOR` are taken out first.
  std::map<std::string, std::string> environment{};
  /// Sends stdout to this file, such as /dev/full, instead of capturing it.
  std::string stdout_file{};
  /// The size at which writes to a file fail, as on a full disk.
  std::optional<std::size_t> file_size_limit{};
  /// A command that is given the tool and its arguments to run, such as mpirun. Its first word is a path.
  std::vector<std::string> through{};
};

/// Under the limits that these `ulimit` commands set. The sanitizers cannot start under a limit on memory, so a test
/// that sets one has the tag [capped], which tools/sanitize leaves out.
Launch under_limits(const std::string& commands);

struct Outcome {
  int status = 0;  ///< the exit code, or 128 + the signal that ended it
  std::string out;
  std::string err;
};

/// A running `heed`, with pipes for its three streams. A wait throws after two minutes. Killed if still running when
/// this is destroyed.
class Process {
 public:
  explicit Process(const Words& arguments, const Launch& launch = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void write(std::string_view input);
  /// Waits for the next line of stdout, and returns it without its newline.
  std::string read_line();
  /// Waits until stderr has shown `text`.
  void await_error_text(std::string_view text);
  void close_stdout();
  void signal(int number) const;
  /// Closes stdin and waits for the end. `out` is what `read_line` has not taken.
  Outcome finish();

 private:
  void pump();

  pid_t pid_ = -1;
  int in_ = -1;
  int out_ = -1;
  int err_ = -1;
  std::string unsent_;
  Outcome outcome_;
};

Outcome run_heed(const Words& arguments, std::string_view input = "", const Launch& launch = {});

std::vector<std::string> lines_of(const std::string& text);

/// The subcommands that `heed --help` lists.
std::vector<std::string> command_names();

}  // namespace heed::test
