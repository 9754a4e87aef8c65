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
  /// Whether no-break spaces in the lines become tokens, for `encode_target`. Words have none.
  bool keeps_no_break_spaces = false;
};

/// `word`, `char`, `bpe` or `unigram`. Throws UsageError for another name.
TokenizerKind parse_tokenizer_kind(std::string_view name);

/// `lines` may be a sample of the corpus; give both sides' lines for a shared vocabulary. The same lines give the same
/// bytes, whatever the number of threads.
std::shared_ptr<const PipelineTokenizer> learn_tokenizer(std::span<const std::string> lines,
                                                         const TokenizerOptions& options);

/// A tokenizer that gives every text back byte for byte, and has the end token `<|endoftext|>`. `kind` is `char`, for
/// the sample's characters, or `bpe`, for merges of bytes within the words of GPT-2's pattern. `size` includes the end
/// token, and shrinks if the sample cannot fill it; 0 suits it to the sample. The same sample gives the same files.
/// Throws UsageError for another kind, or a size below the alphabet's. With `byte_fallback`, `char` spells other
/// characters in bytes.
std::shared_ptr<const PipelineTokenizer> learn_text_tokenizer(std::span<const std::string> sample,
                                                              std::string_view kind, int size = 0,
                                                              bool byte_fallback = false);

}  // namespace heed
