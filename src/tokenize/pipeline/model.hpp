// The part of a tokenizer that cuts a word into tokens.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/token.hpp"
#include "tokenize/pipeline/aligned_text.hpp"

namespace heed::pipeline {

inline constexpr std::size_t longest_token = 4096;
/// In place of a token, for text that the vocabulary lacks when it has no unknown token either.
inline constexpr Token no_token = -1;

struct Piece {
  Token id;
  Range range;  ///< in the word
};

/// A BPE's tokens by id and its merges by rank, from a file that is not JSON, which is slow for so many.
struct BpeTables {
  std::vector<std::string> spellings;
  std::vector<std::pair<std::string_view, std::string_view>> merges;
};

/// The two tokens of a merge that is written with a space between them.
std::pair<std::string_view, std::string_view> sides_of_merge(std::string_view both);

class Model {
 public:
  /// Throws Error for an unknown type or a broken vocabulary, and lets the JSON library's exceptions pass.
  static std::unique_ptr<Model> read(const nlohmann::json& part);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  /// Keeps the model from finding these tokens in text, as Unigram would find the special ones in its vocabulary.
  virtual void hide(const Tokens& /*tokens*/) {}

  /// `BPE`, `WordPiece`, `Unigram`, `WordLevel` or `SentencePiece`.
  virtual std::string_view type() const = 0;
  /// Appends the pieces of a word that is not empty.
  virtual void tokenize(std::string_view word, std::vector<Piece>& pieces) const = 0;

  /// The bytes of a SentencePiece model, or nothing.
  virtual std::string serialized() const { return {}; }
  /// Adds a BPE's vocabulary and merges to its JSON.
  virtual void write_tables(nlohmann::json& /*part*/) const {}

  /// By id. An id that the vocabulary skips has an empty one.
  const std::vector<std::string>& spellings() const { return spellings_; }
  /// Or `no_token`.
  Token find(std::string_view spelling) const;
  Token unknown() const { return unknown_; }

 protected:
  /// Any `spellings` take the place of its vocabulary.
  explicit Model(const nlohmann::json& part, std::vector<std::string> spellings = {});
  /// From spellings in the order of their ids, with `<unk>` for the unknown token. Those written `<id:N>` stand for no
  /// text.
  explicit Model(std::vector<std::string> spellings);

  /// Appends a `<0xNN>` token for each byte, if the model falls back on bytes and has them all.
  bool append_bytes(std::string_view word, Range range, std::vector<Piece>& pieces) const;

 private:
  std::vector<std::string> spellings_;
  std::unordered_map<std::string_view, Token> ids_;
  Tokens byte_tokens_;
  Token unknown_ = no_token;
};

std::unique_ptr<Model> read_bpe(const nlohmann::json& part, BpeTables tables = {});
std::unique_ptr<Model> read_unigram(const nlohmann::json& part);

/// A member that is a string, or null or absent.
std::string string_or_empty(const nlohmann::json& object, const char* key);

}  // namespace heed::pipeline
