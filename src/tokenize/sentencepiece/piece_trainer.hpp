// Drives SentencePiece's trainer.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenize/tokenizer.hpp"

namespace heed {

class PieceTrainer {
 public:
  /// `kind` is `bpe` or `unigram`. The `kept_spaces` are characters like any other.
  PieceTrainer(TokenizerKind kind, std::span<const std::string> lines, std::u32string_view kept_spaces);

  std::int64_t word_count() const { return word_count_; }
  /// The alphabet and the special tokens.
  int minimum_size() const;

  /// The bytes of a model with `size` pieces, or fewer if the text has no more.
  std::string train(int size) const;

 private:
  TokenizerKind kind_;
  std::vector<std::string> sentences_;
  std::set<char32_t> alphabet_;
  std::int64_t word_count_ = 0;
};

}  // namespace heed
