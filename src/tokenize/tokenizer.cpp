#include "tokenize/tokenizer.hpp"

#include <algorithm>
#include <array>

#include "support/words.hpp"

namespace heed {

std::string_view tokenizer_name(TokenizerKind kind) {
  constexpr std::array names{"word", "char", "bpe", "unigram", "marian", "t5", "pipeline"};
  return names.at(static_cast<std::size_t>(kind));
}

// A word's share of the tokens is what it adds to the word before it. That holds for every kind of tokenizer, also
// where the space is a token of its own or where cleaning leaves nothing of a word.
WordTokens TokenizerBase::encode_words(std::string_view line) const {
  WordTokens result{encode(line), {}};
  const std::vector<std::string_view> words = split_words(line);
  std::string_view before;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t alone = encode(before).size();
    const std::size_t together = encode(i == 0 ? words[i] : std::string_view(before.begin(), words[i].end())).size();
    result.words.insert(result.words.end(), together - std::min(alone, together), static_cast<int>(i));
    before = words[i];
  }
  result.words.resize(result.tokens.size() - 1, std::max(0, static_cast<int>(words.size()) - 1));
  result.words.push_back(-1);
  return result;
}

TokenizerFiles tokenizer_files(const Tokenizers& tokenizers) {
  if (tokenizers.source == tokenizers.target) return tokenizers.source->files("");
  TokenizerFiles files = tokenizers.source->files("source.");
  files.merge(tokenizers.target->files("target."));
  return files;
}

}  // namespace heed
