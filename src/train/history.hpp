// The record of a run, as `log.jsonl` holds it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace heed {

struct MetricName {
  std::string key;    ///< in files
  std::string title;  ///< for people
};

/// How the weights of one step did on the validation data.
struct Scores {
  std::int64_t step = 0;
  double loss = 0;                          ///< for each target token, without label smoothing
  std::map<std::string, double> metrics{};  ///< the task's own, by their keys

  double metric(const std::string& key) const { return metrics.contains(key) ? metrics.at(key) : 0; }
};

struct LogLine {
  std::int64_t step = 0;
  double epoch = 0;
  double loss = 0;  ///< for each target token since the line before
  double learning_rate = 0;
  double gradient_norm = 0;
  double seconds = 0;  ///< spent on updates so far
  std::int64_t target_tokens = 0;
  std::optional<Scores> validation{};
};

/// The lines of a log that are whole; none if there is no such file.
std::vector<LogLine> read_history(const std::filesystem::path& file);

class History {
 public:
  /// Keeps the file's first `kept` lines and drops the rest, which a resumed run is about to write again.
  History(std::filesystem::path file, std::size_t kept);

  void append(const LogLine& line);
  std::span<const LogLine> lines() const { return lines_; }

 private:
  std::filesystem::path file_;
  std::vector<LogLine> lines_;
};

}  // namespace heed
