#include "data/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <heed/error.hpp>

namespace heed {
namespace {

/// Whether lines end in CR alone. A few lone CRs in a file that has LFs are part of their lines.
bool ends_lines_with_cr(std::string_view text) {
  std::size_t lone_crs = 0;
  for (std::size_t i = 1; i < text.size(); ++i)
    lone_crs += text[i - 1] == '\r' && text[i] != '\n' && text[i] != '\r' ? 1 : 0;
  const auto lfs = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  return lfs == 0 || (text.ends_with('\r') && lone_crs >= lfs) || lone_crs > 8 * lfs;
}

}  // namespace

class LineReader::State {
 public:
  explicit State(TextStream text) : stream(std::move(text)) {}

  bool next(std::string& line) {
    while (!settled()) fill();
    const std::size_t end = std::min(scanned_, text_.size());
    if (end - start_ > max_line_bytes)
      refuse(fmt::format("the line is longer than {} MiB; put one sentence on each line", max_line_bytes >> 20));
    if (end == text_.size() && !failure_.empty()) refuse(failure_);
    if (start_ == text_.size()) return false;

    line.assign(text_, start_, end - start_);
    start_ = scanned_ = std::min(end + 1, text_.size());
    after_cr_ = end < text_.size() && text_[end] == '\r';
    line_end.assign(line, line.find_last_not_of('\r') + 1).push_back(after_cr_ ? '\r' : '\n');
    mend(line);
    // A byte-order mark alone is an empty file.
    if (line.empty() && end == text_.size()) return false;
    ++number;
    return true;
  }

  bool ready() {
    while (!settled()) {
      if (!stream.ready()) return false;
      fill();
    }
    return true;
  }

  std::optional<double> fraction_read() const {
    const std::optional<double> fetched = stream.fraction_read();
    if (!fetched || dropped_ + text_.size() == 0) return fetched;
    return *fetched * static_cast<double>(dropped_ + start_) / static_cast<double>(dropped_ + text_.size());
  }

  TextStream stream;
  std::size_t number = 0;
  std::string line_end;

 private:
  /// Whether `next` needs no more input. Leaves `scanned_` at the line's end, or at the end of the text.
  bool settled() {
    if (!cr_ends_lines_) {
      constexpr std::size_t longest_first_line = std::size_t{1} << 20;
      const bool long_with_cr = text_.size() > longest_first_line && text_.find('\r', scanned_) != std::string::npos;
      if (ended_ || long_with_cr || text_.find('\n', scanned_) != std::string::npos) {
        cr_ends_lines_ = ends_lines_with_cr(text_);
        scanned_ = 0;
      }
    }
    if (after_cr_ && start_ < text_.size()) {
      if (text_[start_] == '\n') scanned_ = ++start_;
      after_cr_ = false;
    }
    const std::size_t end =
        cr_ends_lines_.value_or(false) ? text_.find_first_of("\r\n", scanned_) : text_.find('\n', scanned_);
    scanned_ = std::min(end, text_.size());
    return end != std::string::npos || ended_ || text_.size() - start_ > max_line_bytes;
  }

  /// A failure waits until the lines before it have been handed over, which also gives it a line number.
  void fill() {
    text_.erase(0, start_);
    dropped_ += start_;
    scanned_ -= std::exchange(start_, 0);
    try {
      ended_ = !stream.read(text_);
    } catch (const Error& error) {
      failure_ = error.what();
      ended_ = true;
    }
  }

  void mend(std::string& line) const {
    constexpr std::string_view byte_order_mark = "\uFEFF";
    line.erase(line.find_last_not_of('\r') + 1);
    if (line.find('\0') != std::string::npos)
      refuse("the line holds a zero byte; delete it, or if the file is UTF-16, pass --encoding utf-16le or utf-16be");
    // On any line, since files get joined with cat.
    if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(fmt::format("{}:{}: {}", stream.name(), number + 1, cause));
  }

  bool ended_ = false;
  std::string failure_;

  std::string text_;
  std::size_t dropped_ = 0;  ///< how much text came before `text_`
  std::size_t start_ = 0;    ///< of the next line
  std::size_t scanned_ = 0;  ///< no line ends between `start_` and here
  std::optional<bool> cr_ends_lines_;
  bool after_cr_ = false;
};

LineReader::LineReader(const std::string& path, const ReadOptions& options) : LineReader(TextStream(path, options)) {}
LineReader::LineReader(TextStream text) : state_(std::make_unique<State>(std::move(text))) {}
LineReader::LineReader(LineReader&&) noexcept = default;
LineReader& LineReader::operator=(LineReader&&) noexcept = default;
LineReader::~LineReader() = default;

bool LineReader::next(std::string& line) { return state_->next(line); }
bool LineReader::ready() { return state_->ready(); }
const std::string& LineReader::name() const { return state_->stream.name(); }
std::size_t LineReader::line_number() const { return state_->number; }
const std::string& LineReader::line_end() const { return state_->line_end; }
std::optional<double> LineReader::fraction_read() const { return state_->fraction_read(); }

std::vector<std::string> read_lines(const std::string& path, const ReadOptions& options) {
  LineReader reader(path, options);
  std::vector<std::string> lines;
  for (std::string line; reader.next(line);) lines.push_back(line);
  return lines;
}

}  // namespace heed
