// What a tokenizer hands to the model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace heed {

using Token = std::int32_t;
using Tokens = std::vector<Token>;

/// A sentence and its translation. Each side ends in its end token, and neither has a start token.
struct TokenPair {
  std::span<const Token> source;
  std::span<const Token> target;
  /// Names the pair within its corpus. Dropout is keyed on it, so it does not matter which worker takes the pair.
  std::uint64_t id = 0;
};

}  // namespace heed
