#include "tokenize/pretrained.hpp"

#include <fmt/core.h>

#include <utility>

#include "support/printable.hpp"
#include "tokenize/pipeline/steps.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::string_view extra_id_opening = "<extra_id_";

/// T5's extra ids follow its pieces, unless the files number them.
std::vector<std::string> with_extra_ids(std::vector<std::string> spellings, const PretrainedSettings& settings,
                                        int rows) {
  for (const pipeline::AddedToken& token : settings.added)
    if (token.content.starts_with(extra_id_opening)) return spellings;
  for (int n = settings.extra_ids - 1; n >= 0 && std::ssize(spellings) < rows; --n)
    spellings.push_back(fmt::format("{}{}>", extra_id_opening, n));
  return spellings;
}

std::vector<std::string> with_added(std::vector<std::string> spellings, const PretrainedSettings& settings, int rows) {
  for (const pipeline::AddedToken& token : settings.added) {
    if (token.id >= rows) continue;
    if (token.id >= std::ssize(spellings)) spellings.resize(token.id + 1);
    if (token.id < 0 || (!spellings[token.id].empty() && spellings[token.id] != token.content))
      throw Error(fmt::format("the added token '{:.40}' has the id {}, which is taken or out of range",
                              printable(token.content), token.id));
    spellings[token.id] = token.content;
  }
  return spellings;
}

}  // namespace

PretrainedTokenizer::PretrainedTokenizer(TokenizerKind kind, std::vector<std::string> listed, const PieceModel& model,
                                         const PretrainedSettings& settings, TokenizerFiles files, int rows)
    : VocabularyTokenizer(kind, with_added(std::move(listed), settings, rows)),
      model_(model),
      clean_up_spaces_(settings.clean_up_spaces),
      files_(std::move(files)) {
  std::vector<pipeline::AddedToken> added;
  for (Token id = 0; id < size() && kind == TokenizerKind::t5; ++id)
    if (spellings()[id].starts_with(extra_id_opening)) added.push_back({spellings()[id], id});
  for (const pipeline::AddedToken& token : settings.added)
    if (find(token.content) != special().unknown) added.push_back(token);
  added_ = pipeline::AddedTokenFinder(std::move(added));
}

void PretrainedTokenizer::append_tokens(std::string_view line, Tokens& tokens,
                                        const std::function<void(std::string_view)>& append_text) const {
  added_.partition({line}, pipeline::Specials::all, [&](pipeline::TextView text, const pipeline::AddedToken* token) {
    token != nullptr ? tokens.push_back(token->id) : append_text(text.bytes);
  });
}

std::string PretrainedTokenizer::cleaned_up(std::string text) const {
  return clean_up_spaces_ ? pipeline::without_inner_spaces(std::move(text)) : text;
}

MarianTokenizer::MarianTokenizer(std::vector<std::string> spellings, const PieceModel& model,
                                 const PretrainedSettings& settings, TokenizerFiles files, int rows)
    : PretrainedTokenizer(TokenizerKind::marian, std::move(spellings), model, settings, std::move(files), rows) {}

Tokens MarianTokenizer::encode(std::string_view line) const {
  Tokens tokens;
  line = trim(line);
  if (const std::size_t close = line.find("<<"); line.starts_with(">>") && close != std::string_view::npos) {
    tokens.push_back(find(line.substr(0, close + 2)));
    line.remove_prefix(close + 2);
  }
  append_tokens(line, tokens, [&](std::string_view text) {
    for (const std::string& piece : model().split(text)) tokens.push_back(find(piece));
  });
  tokens.push_back(special().end);
  return tokens;
}

std::string MarianTokenizer::decode(std::span<const Token> tokens) const {
  return cleaned_up(std::string(trim(model().join(text_spellings(tokens, false)))));
}

T5Tokenizer::T5Tokenizer(const PieceModel& model, const PretrainedSettings& settings, TokenizerFiles files, int rows)
    : PretrainedTokenizer(TokenizerKind::t5, with_extra_ids(model.spellings(), settings, rows), model, settings,
                          std::move(files), rows) {}

Tokens T5Tokenizer::encode(std::string_view line) const {
  Tokens tokens;
  append_tokens(line, tokens, [&](std::string_view text) { model().append_ids(clean_text(text), tokens); });
  settle_ties(tokens);
  tokens.push_back(special().end);
  return tokens;
}

// `mm m` and `m mm` score the same. SentencePiece lets rounding choose, while `transformers` puts the longer last.
void T5Tokenizer::settle_ties(Tokens& tokens) const {
  const auto belongs_after = [&](Token first, Token second) {
    const std::string& a = spellings()[first];
    const std::string& b = spellings()[second];
    return a.size() > b.size() && a.starts_with(b) && a + b == b + a;
  };
  for (std::size_t i = 1; i < tokens.size(); ++i)
    for (std::size_t j = i; j > 0 && belongs_after(tokens[j - 1], tokens[j]); --j) std::swap(tokens[j - 1], tokens[j]);
}

std::string T5Tokenizer::decode(std::span<const Token> tokens) const {
  std::string text;
  for (const std::string_view piece : text_spellings(tokens, false)) text += piece;
  if (text.starts_with(word_mark)) text.erase(0, word_mark.size());
  return cleaned_up(model().unescaped(text));
}

}  // namespace heed
