// What a model of any family reads in one row.
#pragma once

#include <algorithm>
#include <span>

#include "support/token.hpp"

namespace heed::inference {

struct Input {
  /// A text, or an encoder-decoder's source.
  std::span<const Token> tokens{};
  /// For an encoder that tells the texts of a pair apart. The default is 0.
  std::span<const Token> types{};
  /// For an encoder-decoder. Its decoder reads these one step late, so position `i` predicts `target[i]`.
  std::span<const Token> target{};
  /// For scoring: what the last positions should predict.
  std::span<const Token> labels{};

  /// Of the stack that has the output layer.
  std::size_t positions() const { return target.empty() ? tokens.size() : target.size(); }
  std::size_t longest_side() const { return std::max(tokens.size(), target.size()); }
};

/// Every token of `target` is scored.
inline Input pair_input(std::span<const Token> source, std::span<const Token> target) {
  return {source, {}, target, target};
}

/// For a decoder: the last `count` tokens of `text` are scored, and the first is never among them.
inline Input window_input(std::span<const Token> text, std::size_t count) {
  return {.tokens = text.first(text.size() - 1), .labels = text.last(count)};
}

}  // namespace heed::inference
