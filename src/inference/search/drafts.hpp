// Guessing the next tokens from an earlier place in the text that ends as the text does (prompt lookup decoding).
#pragma once

#include <algorithm>
#include <span>

#include "support/token.hpp"

namespace heed::inference {

class Drafter {
 public:
  /// At most `most` tokens. A longer match, and more luck with earlier drafts, make a longer one.
  Tokens draft(std::span<const Token> text, std::size_t most) const {
    // With the token before them, they stay below the rows at which a pass takes other kernels.
    constexpr std::size_t longest = 6, longest_match = 12;
    std::size_t matched = 0, next = 0;
    for (std::size_t end = text.size() - 1; end > 0 && matched < longest_match; --end) {
      std::size_t length = 0;
      while (length < std::min(end, longest_match) && text[end - 1 - length] == text[text.size() - 1 - length])
        ++length;
      if (length > matched) matched = length, next = end;
    }
    const std::size_t doubt = hit_rate_ > 0.6 ? 0 : hit_rate_ > 0.3 ? 1 : 2;
    const std::size_t count = std::min({matched - std::min(matched, doubt), longest, most, text.size() - next});
    return {text.begin() + static_cast<std::ptrdiff_t>(next), text.begin() + static_cast<std::ptrdiff_t>(next + count)};
  }

  /// Whether a drafted token was the one that the search chose.
  void note(bool was_right) { hit_rate_ += ((was_right ? 1 : 0) - hit_rate_) / 8; }

 private:
  double hit_rate_ = 0.5;
};

}  // namespace heed::inference
