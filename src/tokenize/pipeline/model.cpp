// What the models share, and the two that just look words up.
#include "tokenize/pipeline/model.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tokenize/pipeline/prefix_index.hpp"
#include "tokenize/pipeline/steps.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed::pipeline {
namespace {

class WordLevel final : public Model {
 public:
  explicit WordLevel(const nlohmann::json& part) : Model(part) {}

  std::string_view type() const override { return "WordLevel"; }
  void tokenize(std::string_view word, std::vector<Piece>& pieces) const override {
    const Token id = find(word);
    pieces.push_back({id == no_token ? unknown() : id, {0, word.size()}});
  }
};

/// Takes the longest token again and again. A word that cannot be finished so is unknown as a whole.
class WordPiece final : public Model {
 public:
  explicit WordPiece(const nlohmann::json& part) : Model(part), longest_word_(part.at("max_input_chars_per_word")) {
    const std::string prefix = part.at("continuing_subword_prefix");
    std::vector<PrefixIndex::Entry> openings, continuations;
    for (const std::string_view spelling : spellings()) {
      const auto id = static_cast<Token>(openings.size());
      openings.emplace_back(spelling, id);
      if (spelling.starts_with(prefix)) continuations.emplace_back(spelling.substr(prefix.size()), id);
    }
    openings_ = PrefixIndex(std::move(openings));
    continuations_ = PrefixIndex(std::move(continuations));
  }

  std::string_view type() const override { return "WordPiece"; }
  void tokenize(std::string_view word, std::vector<Piece>& pieces) const override {
    std::size_t characters = 0, done = 0;
    for (std::string_view rest = word; !rest.empty(); take_character(rest)) ++characters;
    const std::size_t before = pieces.size();
    while (characters <= longest_word_ && done < word.size()) {
      const auto [length, id] = (done == 0 ? openings_ : continuations_).longest_prefix(word.substr(done));
      if (length == 0) break;
      pieces.push_back({id, {done, done + length}});
      done += length;
    }
    if (done == word.size()) return;
    pieces.resize(before);
    pieces.push_back({unknown(), {0, word.size()}});
  }

 private:
  std::size_t longest_word_;
  PrefixIndex openings_;
  PrefixIndex continuations_;
};

}  // namespace

std::string string_or_empty(const nlohmann::json& object, const char* key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<std::string>() : "";
}

std::unique_ptr<Model> Model::read(const nlohmann::json& part) {
  // Early files do not say.
  const std::string type = part.value("type", part.contains("merges")                     ? "BPE"
                                              : part.contains("max_input_chars_per_word") ? "WordPiece"
                                              : part.at("vocab").is_array()               ? "Unigram"
                                                                                          : "WordLevel");
  if (type == "BPE") return read_bpe(part);
  if (type == "Unigram") return read_unigram(part);
  if (type == "WordPiece") return std::make_unique<WordPiece>(part);
  if (type != "WordLevel") refuse("model", type);
  return std::make_unique<WordLevel>(part);
}

Model::Model(const nlohmann::json& part, std::vector<std::string> spellings) : spellings_(std::move(spellings)) {
  const nlohmann::json& vocabulary = part.at("vocab");
  if (vocabulary.is_array()) {
    check_vocabulary_size(vocabulary.size());
    for (const nlohmann::json& entry : vocabulary) spellings_.push_back(entry.at(0));
  } else if (spellings_.empty()) {
    spellings_ = spellings_by_id(vocabulary);
  }
  if (spellings_.empty()) throw Error("the vocabulary is empty");
  ids_.reserve(spellings_.size());
  for (std::size_t id = 0; id < spellings_.size(); ++id) {
    if (spellings_[id].size() > longest_token)
      throw Error(fmt::format("a token is longer than {} bytes", longest_token));
    if (!spellings_[id].empty()) ids_[spellings_[id]] = static_cast<Token>(id);
  }

  unknown_ = find(string_or_empty(part, "unk_token"));
  if (part.contains("unk_id") && !part["unk_id"].is_null()) {
    if (part["unk_id"].get<std::size_t>() >= spellings_.size()) throw Error("unk_id is outside the vocabulary");
    unknown_ = part["unk_id"];
  }
  if (part.value("byte_fallback", nlohmann::json()) == true)
    for (int byte = 0; byte < 256; ++byte) byte_tokens_.push_back(find(fmt::format("<0x{:02X}>", byte)));
}

Model::Model(std::vector<std::string> spellings) : spellings_(std::move(spellings)) {
  ids_.reserve(spellings_.size());
  for (std::size_t id = 0; id < spellings_.size(); ++id) {
    if (spellings_[id].starts_with("<id:")) spellings_[id].clear();
    if (!spellings_[id].empty()) ids_.emplace(spellings_[id], static_cast<Token>(id));
  }
  unknown_ = find(unknown_spelling);
}

Token Model::find(std::string_view spelling) const {
  const auto found = ids_.find(spelling);
  return found == ids_.end() ? no_token : found->second;
}

bool Model::append_bytes(std::string_view word, Range range, std::vector<Piece>& pieces) const {
  const auto token_at = [&](std::size_t i) { return byte_tokens_[static_cast<unsigned char>(word[i])]; };
  for (std::size_t i = range.first; i < range.second; ++i)
    if (byte_tokens_.empty() || token_at(i) == no_token) return false;
  for (std::size_t i = range.first; i < range.second; ++i) pieces.push_back({token_at(i), {i, i + 1}});
  return true;
}

}  // namespace heed::pipeline
