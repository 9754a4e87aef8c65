// Tells the user, on stderr, how far a long job has come.
#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>

namespace heed {

/// "42s", "3m05s" or "2h07m".
std::string format_duration(double seconds);

/// A bar with the time left on a terminal; elsewhere a plain line now and then. A job that ends quickly shows
/// nothing. For one thread.
class Progress {
 public:
  enum class Style { bar, lines, silent };
  /// `bar` if stderr is a terminal that can redraw a line, otherwise `lines`.
  static Style natural_style();

  /// `line_seconds` is the time between plain lines.
  explicit Progress(Style style = natural_style(), double line_seconds = 30, std::FILE* stream = stderr);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// `fraction` runs from 0 to 1, and is negative if the job's size is unknown. It need not start at 0: the time left
  /// follows the pace since the first call. `status` is ASCII, such as "step 40  loss 3.21  9100 tokens/s".
  void update(double fraction, std::string_view status);

  /// Whether an update would be shown now.
  bool is_due() const { return style_ != Style::silent && Clock::now() - last_shown_ >= interval_; }

  /// Prints a line that stays, above the bar, in any style.
  void print(std::string_view line);

  /// Takes the bar off the screen until the next update.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;
  std::string time_left(double fraction, Clock::time_point now) const;
  void write(std::string_view text);

  Style style_;
  std::chrono::duration<double> interval_;
  std::FILE* stream_;
  Clock::time_point first_time_;
  Clock::time_point last_shown_ = Clock::now();
  double first_fraction_ = -1;
  std::string bar_;  ///< what is on the screen
};

}  // namespace heed
