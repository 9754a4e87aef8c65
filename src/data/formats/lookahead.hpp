// Lines that can be looked at before they are taken, so that a format is recognised in one pass, also in a pipe.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <utility>

#include <heed/error.hpp>

#include "data/lines.hpp"

namespace heed {

/// Puts a file and a line before messages.
class Place {
 public:
  Place(std::string name, Warn warn) : name_(std::move(name)), warn_(std::move(warn)) {}
  explicit Place(const TextStream& text) : Place(text.name(), text.warnings()) {}

  const std::string& name() const { return name_; }
  const Warn& warnings() const { return warn_; }

  [[noreturn]] void refuse(std::size_t line, std::string_view cause) const { throw Error(placed(line, cause)); }
  void warn(std::size_t line, std::string_view message) const {
    if (warn_) warn_(placed(line, message));
  }

 private:
  std::string placed(std::size_t line, std::string_view message) const {
    return (name_ + ':' + std::to_string(line) + ": ").append(message);
  }

  std::string name_;
  Warn warn_;
};

class Lookahead : public Place {
 public:
  Lookahead(TextStream text, bool verbatim) : Place(text), reader_(std::move(text)), verbatim_(verbatim) {}

  /// The line `ahead` places after the next one, or null past the end. It stays valid until it is dropped.
  const std::string* peek(std::size_t ahead) {
    for (std::string line; lines_.size() <= ahead && reader_.next(line);)
      lines_.push_back({std::move(line), verbatim_ ? reader_.line_end() : " "});
    return ahead < lines_.size() ? &lines_[ahead].text : nullptr;
  }

  /// Whether cells keep their whitespace.
  bool verbatim() const { return verbatim_; }
  /// What joins a line that was peeked at to the next inside a cell: its line end if `verbatim`, or else a space.
  const std::string& joint(std::size_t ahead) const { return lines_[ahead].joint; }

  /// Takes lines that were peeked at.
  void drop(std::size_t count) {
    for (; count > 0; --count, ++next_number_) lines_.pop_front();
  }

  /// How many lines to judge a format by: `most`, or fewer if the file ends or they are very long.
  std::size_t sample(std::size_t most) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < most && bytes < max_line_bytes && peek(count) != nullptr; ++count)
      bytes += lines_[count].text.size() + lines_[count].joint.size();
    return count;
  }

  /// The number of the next line, from 1.
  std::size_t number() const { return next_number_; }

 private:
  struct Line {
    std::string text;
    std::string joint;
  };

  LineReader reader_;
  bool verbatim_;
  std::deque<Line> lines_;
  std::size_t next_number_ = 1;
};

}  // namespace heed
