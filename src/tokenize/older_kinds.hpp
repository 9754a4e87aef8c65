// Pipelines for the files that predate tokenizer.json, or that heed reads in a way of its own: those of translation
// models. Each function throws Error if the vocabulary lacks `</s>` or `<unk>`. `files` are what the tokenizer saves.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tokenize/sentencepiece/piece_model.hpp"
#include "tokenize/spacing.hpp"
#include "tokenize/tokenizer_json.hpp"

namespace heed {

inline constexpr const char* spacing_name = "spacing.tsv";

/// What a `word` or `character` tokenizer looks up, as views into text that `clean_text` returned.
std::vector<std::string_view> split_units(TokenizerKind kind, std::string_view clean);

/// `kind` is `word` or `character`; only words use `spacing`.
std::shared_ptr<const PipelineTokenizer> word_level_tokenizer(TokenizerKind kind, std::vector<std::string> spellings,
                                                              Spacing spacing, TokenizerFiles files);
/// `kind` is `bpe` or `unigram`.
std::shared_ptr<const PipelineTokenizer> subword_tokenizer(TokenizerKind kind, const PieceModel& model);

// These two give the ids and the text that `transformers` gives, when it skips the end, padding and unknown tokens in
// decoding. Added tokens from the id `rows` on are left out.

/// One side of a MarianMT model: SentencePiece cuts the text, and a separate list numbers the pieces.
std::shared_ptr<const PipelineTokenizer> marian_tokenizer(std::vector<std::string> spellings, const PieceModel& model,
                                                          const PretrainedSettings& settings, TokenizerFiles files,
                                                          int rows);
/// From spiece.model. Each `<extra_id_N>` is one token.
std::shared_ptr<const PipelineTokenizer> t5_tokenizer(const PieceModel& model, const PretrainedSettings& settings,
                                                      TokenizerFiles files, int rows);

}  // namespace heed
