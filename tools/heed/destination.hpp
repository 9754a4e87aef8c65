// Where `--output` sends a subcommand's results.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "options/command.hpp"
#include "support/files.hpp"

namespace heed::cli {

/// The extension of `--output` in lower case, with its dot. Empty if there is none.
std::string output_extension(const Arguments& arguments);

/// `--format`, or else whether `--output` is named for JSON.
bool wants_json(const Arguments& arguments);

/// Stdout, a device or a pipe, which get the text as it comes; or a file, which appears whole on `commit`. Ctrl-C
/// leaves no part of a file behind. A process has one at a time.
class Destination {
 public:
  /// Throws if `--output` cannot be written, or is a file that this call reads.
  explicit Destination(const Arguments& arguments);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  /// With links followed. Empty unless the results go to a file.
  const std::filesystem::path& path() const { return path_; }
  bool is_terminal() const;

  void write(std::string_view text);
  /// For a file alone.
  void rewind();
  void commit();

 private:
  std::filesystem::path path_;
  std::optional<AtomicFile> file_;
};

}  // namespace heed::cli
