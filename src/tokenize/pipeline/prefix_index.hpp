// Finding the tokens that a text starts with.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "support/token.hpp"

namespace heed::pipeline {

/// A sorted list, which is walked as a trie and is much quicker to build. It does not own the keys.
class PrefixIndex {
 public:
  using Entry = std::pair<std::string_view, Token>;

  /// Of equal keys, the one with the highest value counts. Empty ones never match.
  explicit PrefixIndex(std::vector<Entry> entries = {}) : entries_(std::move(entries)) {
    std::erase_if(entries_, [](const Entry& entry) { return entry.first.empty(); });
    std::sort(entries_.begin(), entries_.end());
    for (const Entry& entry : entries_) ++starts_[byte(entry.first[0]) + 1];
    for (std::size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
  }

  bool empty() const { return entries_.empty(); }

  /// Calls `visit(length, value)` for each key that starts `text`, which is not empty; the shortest first.
  template <class Visit>
  void each_prefix(std::string_view text, const Visit& visit) const {
    const Entry* first = entries_.data() + starts_[byte(text[0])];
    const Entry* last = entries_.data() + starts_[byte(text[0]) + 1];
    for (std::size_t depth = 1; first != last; ++depth) {
      const Entry* longer = first;
      while (longer != last && longer->first.size() == depth) ++longer;
      if (longer != first) visit(depth, longer[-1].second);
      if (depth == text.size()) return;
      const std::size_t next = byte(text[depth]);
      first = std::partition_point(longer, last, [&](const Entry& entry) { return byte(entry.first[depth]) < next; });
      last = std::partition_point(first, last, [&](const Entry& entry) { return byte(entry.first[depth]) == next; });
    }
  }

  /// The length, which is 0 if there is none, and the value.
  std::pair<std::size_t, Token> longest_prefix(std::string_view text) const {
    std::pair<std::size_t, Token> longest{0, 0};
    each_prefix(text, [&](std::size_t length, Token value) { longest = {length, value}; });
    return longest;
  }

 private:
  static std::size_t byte(char c) { return static_cast<unsigned char>(c); }

  std::vector<Entry> entries_;
  std::array<std::size_t, 257> starts_{};  ///< of the keys with each first byte
};

}  // namespace heed::pipeline
