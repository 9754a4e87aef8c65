#include "tokenize/vocabulary.hpp"

#include <fmt/core.h>

#include <utility>

#include <heed/error.hpp>

namespace heed {

void check_vocabulary_size(std::size_t size) {
  if (size > max_vocabulary_size)
    throw Error(fmt::format("the vocabulary has more than {} tokens", max_vocabulary_size));
}

VocabularyTokenizer::VocabularyTokenizer(TokenizerKind kind, std::vector<std::string> spellings)
    : kind_(kind), spellings_(std::move(spellings)) {
  ids_.reserve(spellings_.size());
  for (std::size_t id = 0; id < spellings_.size(); ++id) ids_.emplace(spellings_[id], static_cast<Token>(id));

  const auto optional = [&](std::string_view spelling) -> std::optional<Token> {
    const auto found = ids_.find(spelling);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  };
  const auto required = [&](std::string_view spelling) {
    if (const auto token = optional(spelling)) return *token;
    throw Error(fmt::format("the vocabulary has no {} token", spelling));
  };
  special_ = {required(end_spelling), required(unknown_spelling), optional(padding_spelling), optional(start_spelling)};
}

std::string VocabularyTokenizer::spelling(Token token) const {
  return token >= 0 && token < size() ? spellings_[token] : fmt::format("<id:{}>", token);
}

bool VocabularyTokenizer::starts_word(Token token) const {
  return !is_text(token) || spelling(token).starts_with(word_mark);
}

bool VocabularyTokenizer::is_text(Token token) const {
  return token >= 0 && token < size() && token != special_.end && token != special_.padding &&
         token != special_.start && !spellings_[token].starts_with("<id:");
}

Token VocabularyTokenizer::find(std::string_view spelling) const {
  const auto found = ids_.find(spelling);
  return found != ids_.end() && is_text(found->second) ? found->second : special_.unknown;
}

std::vector<std::string_view> VocabularyTokenizer::text_spellings(std::span<const Token> tokens,
                                                                  bool with_unknown) const {
  std::vector<std::string_view> result;
  for (const Token token : tokens)
    if (is_text(token) && (with_unknown || token != special_.unknown)) result.emplace_back(spellings_[token]);
  return result;
}

}  // namespace heed
