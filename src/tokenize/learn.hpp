// Learning a tokenizer from text.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "support/errors.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {

struct TokenizerOptions {
  TokenizerKind kind = TokenizerKind::bpe;
  /// Special tokens included. 0 suits the size to the text: every character, every word that is frequent enough, or
  /// a number of subwords that grows with the text. For words it is a cap. A size that the text cannot fill shrinks,
  /// with a warning; one below the alphabet throws UsageError, stating the minimum.
  int size = 0;
  int min_frequency = 2;  ///< for words
  Warn warn;
};

/// `word`, `char`, `bpe` or `unigram`. Throws UsageError for another name.
TokenizerKind parse_tokenizer_kind(std::string_view name);

/// `lines` may be a sample of the corpus; give both sides' lines for a shared vocabulary. The same lines give the same
/// bytes, whatever the number of threads.
std::shared_ptr<const TokenizerBase> learn_tokenizer(std::span<const std::string> lines,
                                                     const TokenizerOptions& options);

}  // namespace heed
