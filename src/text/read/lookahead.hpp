// Lines that can be looked at before they are taken, so that a format is recognised in one pass, also in a pipe.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <utility>

#include <heed/error.hpp>

#include "text/read/lines.hpp"

namespace heed {

class Lookahead {
 public:
  Lookahead(const std::string& path, const ReadOptions& options) : reader_(path, options), warn_(options.warn) {}

  /// The line `ahead` places after the next one, or null past the end. It stays valid until it is dropped.
  const std::string* peek(std::size_t ahead) {
    for (std::string line; lines_.size() <= ahead && reader_.next(line);) lines_.push_back(std::move(line));
    return ahead < lines_.size() ? &lines_[ahead] : nullptr;
  }

  /// Takes lines that were peeked at.
  void drop(std::size_t count) {
    for (; count > 0; --count, ++next_number_) lines_.pop_front();
  }

  /// How many lines to judge a format by: `most`, or fewer if the file ends or they are very long.
  std::size_t sample(std::size_t most) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < most && bytes < max_line_bytes && peek(count) != nullptr; ++count)
      bytes += lines_[count].size();
    return count;
  }

  const std::string& name() const { return reader_.name(); }
  const Warn& warnings() const { return warn_; }
  /// The number of the next line, from 1.
  std::size_t number() const { return next_number_; }

  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const { throw Error(placed(line, cause)); }
  void warn(std::size_t line, std::string_view message) const {
    if (warn_) warn_(placed(line, message));
  }

 private:
  std::string placed(std::size_t line, std::string_view message) const {
    return (name() + ':' + std::to_string(line) + ": ").append(message);
  }

  LineReader reader_;
  Warn warn_;
  std::deque<std::string> lines_;
  std::size_t next_number_ = 1;
};

}  // namespace heed
