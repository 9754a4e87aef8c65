#include "support/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <fmt/core.h>

#include "support/printable.hpp"
#include "support/system.hpp"

namespace heed {
namespace {

constexpr double redraw_seconds = 0.2;
constexpr std::string_view erase_line = "\r\x1b[K";

/// Never reaches the last column, where a terminal would wrap and the next redraw would leave a line behind.
std::string draw_bar(double fraction, std::string text, int columns) {
  text.resize(std::min<std::size_t>(text.size(), columns - 1));
  const int cells = std::min(24, columns - static_cast<int>(text.size()) - 4);
  if (fraction < 0 || cells < 5) return text;
  const int filled = static_cast<int>(fraction * cells);
  return fmt::format("[{}{}] {}", std::string(filled, '#'), std::string(cells - filled, '-'), text);
}

}  // namespace

std::string format_duration(double seconds) {
  const long whole = std::lround(std::clamp(seconds, 0.0, 1e9));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

Progress::Style Progress::natural_style() {
  const bool dumb = environment("TERM") == "dumb";
  return isatty(STDERR_FILENO) != 0 && !dumb ? Style::bar : Style::lines;
}

Progress::Progress(Style style, double line_seconds, std::FILE* stream)
    : style_(style), interval_(style == Style::bar ? redraw_seconds : line_seconds), stream_(stream) {}

void Progress::update(double fraction, std::string_view status) {
  const auto now = Clock::now();
  fraction = std::min(fraction, 1.0);
  if (first_fraction_ < 0) {
    first_fraction_ = fraction;
    first_time_ = now;
  }
  if (!is_due()) return;
  last_shown_ = now;

  const std::string text =
      fraction >= 0 ? fmt::format("{:3}%  {}{}", static_cast<int>(fraction * 100), status, time_left(fraction, now))
                    : std::string(status);
  if (style_ == Style::lines) return print(text);
  bar_ = draw_bar(fraction, text, terminal_width(fileno(stream_)));
  write(fmt::format("{}{}", erase_line, bar_));
}

std::string Progress::time_left(double fraction, Clock::time_point now) const {
  if (fraction <= first_fraction_) return "";
  const std::chrono::duration<double> spent = now - first_time_;
  return fmt::format("  {} left", format_duration(spent.count() * (1 - fraction) / (fraction - first_fraction_)));
}

void Progress::print(std::string_view line) {
  write(fmt::format("{}{}\n{}", bar_.empty() ? "" : erase_line, line, bar_));
}

void Progress::clear() {
  if (!bar_.empty()) write(erase_line);
  bar_.clear();
}

/// A failure is ignored: losing the display is no reason to lose the job.
void Progress::write(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream_);
  std::fflush(stream_);
}

}  // namespace heed
