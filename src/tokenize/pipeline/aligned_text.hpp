// Text that remembers, through every change, which bytes of the input each of its bytes came from.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heed/error.hpp>

#include "support/utf8.hpp"

namespace heed::pipeline {

/// From the first byte to the one after the last.
using Range = std::pair<std::size_t, std::size_t>;

/// Always valid UTF-8, unless it is a slice that ends inside a character.
struct TextView {
  std::string_view bytes;
  const Range* origins = nullptr;  ///< one for each byte, or null if nobody asked for offsets
  bool at_start = false;           ///< whether it starts where the input does

  std::size_t size() const { return bytes.size(); }
  TextView slice(std::size_t begin, std::size_t end) const {
    return {bytes.substr(begin, end - begin), origins == nullptr ? nullptr : origins + begin, at_start && begin == 0};
  }
  /// Of a text that is not empty.
  Range origin() const { return {origins[0].first, origins[size() - 1].second}; }

  /// Calls `visit(code, character)` for each.
  template <class Visit>
  void each_character(const Visit& visit) const {
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::size_t begin = size() - rest.size();
      const char32_t code = take_character(rest).code;
      visit(code, slice(begin, size() - rest.size()));
    }
  }
};

class AlignedText {
 public:
  explicit AlignedText(std::size_t limit = std::numeric_limits<std::size_t>::max()) : limit_(limit) {}

  /// Appends `bytes`, which stand for all of `source`. That is not empty.
  void append(std::string_view bytes, TextView source) {
    if (bytes == source.bytes) return append(source);
    grow(bytes, source);
    if (source.origins != nullptr) origins_.resize(bytes_.size(), source.origin());
  }
  void append(TextView text) {
    grow(text.bytes, text);
    if (text.origins != nullptr) origins_.insert(origins_.end(), text.origins, text.origins + text.size());
  }
  void clear() {
    bytes_.clear();
    origins_.clear();
  }

  TextView view() const { return {bytes_, origins_.empty() ? nullptr : origins_.data(), at_start_}; }

 private:
  void grow(std::string_view bytes, TextView source) {
    if (bytes_.empty()) at_start_ = source.at_start;
    if (bytes.size() > limit_ - bytes_.size()) throw Error("the tokenizer's normalizer makes the text far too long");
    bytes_ += bytes;
  }

  std::size_t limit_;
  std::string bytes_;
  std::vector<Range> origins_;
  bool at_start_ = false;
};

}  // namespace heed::pipeline
