// A SentencePiece model.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tokenize/vocabulary.hpp"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace heed {

/// Copies share the model.
class PieceModel {
 public:
  /// Throws Error if the bytes are not a model.
  explicit PieceModel(std::string bytes);

  const std::string& bytes() const { return *bytes_; }
  std::vector<std::string> spellings() const;
  float lowest_score() const;
  /// Those that would have to be pieces for these lines to have no unknown one, as the model normalises them.
  std::set<std::string> missing_characters(std::span<const std::string> lines) const;

  Tokens ids(std::string_view text) const;
  /// An unknown piece is given as the text that it covers.
  std::vector<std::string> split(std::string_view text) const;
  /// Pieces that the model does not know are taken as they are spelled.
  std::string join(const std::vector<std::string_view>& pieces) const;
  /// Text from the spellings of pieces, one after another.
  std::string unescaped(std::string_view spellings) const;

 private:
  bool has(std::string_view piece) const;
  std::string escaped(std::string_view text) const;

  bool escapes_word_mark_ = false;
  std::shared_ptr<const std::string> bytes_;
  std::shared_ptr<const sentencepiece::SentencePieceProcessor> processor_;
};

/// `bpe.spm` or `unigram.spm`.
std::string subword_file_name(TokenizerKind kind);

}  // namespace heed
