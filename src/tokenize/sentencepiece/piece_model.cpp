#include "tokenize/sentencepiece/piece_model.hpp"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <utility>

#include <heed/error.hpp>

#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/sentencepiece/piece_proto.hpp"

namespace heed {
namespace {

template <class Status>
void check(const Status& status) {
  if (!status.ok()) throw Error("SentencePiece failed: " + status.ToString());
}

}  // namespace

PieceModel::PieceModel(std::string bytes) : bytes_(std::make_shared<const std::string>(std::move(bytes))) {
  check_piece_model(*bytes_);
  auto processor = std::make_shared<sentencepiece::SentencePieceProcessor>();
  if (!processor->LoadFromSerializedProto(*bytes_).ok()) throw Error("not a whole SentencePiece model");
  processor_ = std::move(processor);
  escapes_word_mark_ = has(escaped_word_mark);
}

// Some builds of SentencePiece have a string_view type of their own.
bool PieceModel::has(std::string_view piece) const {
  return !processor_->IsUnknown(processor_->PieceToId({piece.data(), piece.size()}));
}

std::string PieceModel::escaped(std::string_view text) const {
  return escapes_word_mark_ ? replace_all(text, word_mark, escaped_word_mark) : std::string(text);
}

std::string PieceModel::unescaped(std::string_view spellings) const {
  std::string text = replace_all(spellings, word_mark, " ");
  return escapes_word_mark_ ? replace_all(text, escaped_word_mark, word_mark) : std::move(text);
}

float PieceModel::lowest_score() const {
  float lowest = 0;
  for (int id = 0; id < processor_->GetPieceSize(); ++id) lowest = std::min(lowest, processor_->GetScore(id));
  return lowest;
}

std::set<std::string> PieceModel::missing_characters(std::span<const std::string> lines) const {
  std::set<std::string> missing;
  for (const std::string& line : lines) {
    for (const std::string& piece : split(replace_all(line, word_mark, escaped_word_mark))) {
      if (has(piece)) continue;
      for (std::string_view rest = piece; !rest.empty();)
        if (const Character next = take_character(rest); next.code != 0 && !has(next.bytes))
          missing.emplace(next.bytes);
    }
  }
  return missing;
}

std::vector<std::string> PieceModel::spellings() const {
  std::vector<std::string> all(processor_->GetPieceSize());
  for (std::size_t id = 0; id < all.size(); ++id) all[id] = processor_->IdToPiece(static_cast<int>(id));
  return all;
}

Tokens PieceModel::ids(std::string_view text) const {
  Tokens tokens;
  check(processor_->Encode(escaped(text), &tokens));
  return tokens;
}

std::vector<std::string> PieceModel::split(std::string_view text) const {
  std::vector<std::string> pieces;
  check(processor_->Encode(escaped(text), &pieces));
  return pieces;
}

std::string PieceModel::join(const std::vector<std::string_view>& pieces) const {
  std::string text;
  check(processor_->Decode(std::vector<std::string>(pieces.begin(), pieces.end()), &text));
  return unescaped(text);
}

std::string subword_file_name(TokenizerKind kind) { return std::string(tokenizer_name(kind)) + ".spm"; }

}  // namespace heed
