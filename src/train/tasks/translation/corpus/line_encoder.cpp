#include "train/tasks/translation/corpus/line_encoder.hpp"

#include <utility>

#include "support/words.hpp"

namespace heed {

Tokens LineEncoder::encode(std::string_view line) {
  // SentencePiece takes its own mark for a space, which it drops at the end of a line but not of a word.
  if (tokenizer_.kind() != TokenizerKind::bpe || line.find(word_mark) != std::string_view::npos) {
    return tokenizer_.encode(line);
  }
  constexpr std::size_t longest_word_bytes = 64;
  Tokens tokens;
  for (const std::string_view word : split_words(line)) {
    if (const auto known = words_.find(word); known != words_.end()) {
      tokens.insert(tokens.end(), known->second.begin(), known->second.end());
      continue;
    }
    Tokens pieces = tokenizer_.encode(word);
    pieces.pop_back();
    tokens.insert(tokens.end(), pieces.begin(), pieces.end());
    if (words_.size() < most_words_ && word.size() <= longest_word_bytes) words_.emplace(word, std::move(pieces));
  }
  tokens.push_back(tokenizer_.special().end);
  return tokens;
}

Tokens LineEncoder::encode_target(std::string_view line) {
  const auto has = [&](std::string_view space) { return line.find(space) != std::string_view::npos; };
  return has("\u00A0") || has("\u202F") || has("\u2007") ? tokenizer_.encode_target(line) : encode(line);
}

}  // namespace heed
