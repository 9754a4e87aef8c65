// Tokenizing many lines on one thread.
#pragma once

#include <string_view>

#include "tokenize/tokenizer.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {

/// Gives just what the tokenizer gives. BPE cuts a word the same way wherever it stands, and slowly, so the first
/// `most_words` different words are cut once and remembered.
class LineEncoder {
 public:
  LineEncoder(const PipelineTokenizer& tokenizer, std::size_t most_words)
      : tokenizer_(tokenizer), most_words_(most_words) {}

  Tokens encode(std::string_view line);
  Tokens encode_target(std::string_view line);

 private:
  const PipelineTokenizer& tokenizer_;
  std::size_t most_words_;
  TextMap<Tokens> words_;
};

}  // namespace heed
