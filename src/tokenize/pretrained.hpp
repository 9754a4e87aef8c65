// The SentencePiece tokenizers of imported models. They give the ids and the text that `transformers` gives, when it
// skips the end, padding and unknown tokens in decoding.
#pragma once

#include <string>
#include <vector>

#include "tokenize/sentencepiece/piece_model.hpp"
#include "tokenize/tokenizer_json.hpp"

namespace heed {

class PretrainedTokenizer : public VocabularyTokenizer {
 public:
  std::string sentencepiece_model() const override { return model_.bytes(); }
  /// The files that it was read from, under their own names.
  TokenizerFiles files(const std::string& /*prefix*/) const override { return files_; }

 protected:
  PretrainedTokenizer(TokenizerKind kind, std::vector<std::string> listed, const PieceModel& model,
                      const PretrainedSettings& settings, TokenizerFiles files, int rows);

  /// Appends the added tokens of the line, and has `append_text` do so for what lies between them.
  void append_tokens(std::string_view line, Tokens& tokens,
                     const std::function<void(std::string_view)>& append_text) const;
  const PieceModel& model() const { return model_; }
  std::string cleaned_up(std::string text) const;

 private:
  PieceModel model_;
  bool clean_up_spaces_;
  TokenizerFiles files_;
  pipeline::AddedTokenFinder added_;
};

/// One side of a MarianMT model: SentencePiece cuts the text, and a separate list numbers the pieces.
class MarianTokenizer final : public PretrainedTokenizer {
 public:
  MarianTokenizer(std::vector<std::string> spellings, const PieceModel& model, const PretrainedSettings& settings,
                  TokenizerFiles files, int rows);

  /// A leading `>>xx<<` is one token, which names the target language.
  Tokens encode(std::string_view line) const override;
  std::string decode(std::span<const Token> tokens) const override;
};

class T5Tokenizer final : public PretrainedTokenizer {
 public:
  T5Tokenizer(const PieceModel& model, const PretrainedSettings& settings, TokenizerFiles files, int rows);

  /// Each `<extra_id_N>` is one token, which `decode` spells out.
  Tokens encode(std::string_view line) const override;
  std::string decode(std::span<const Token> tokens) const override;

 private:
  void settle_ties(Tokens& tokens) const;
};

}  // namespace heed
