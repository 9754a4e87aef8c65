#include "text/tokenize/pretrained.hpp"

#include <fmt/core.h>

#include <utility>

#include "text/tokenize/pipeline/steps.hpp"
#include "text/words.hpp"

namespace heed {
namespace {

constexpr std::string_view extra_id_opening = "<extra_id_";

std::vector<std::string> with_extra_ids(std::vector<std::string> spellings, int count) {
  for (int n = count - 1; n >= 0; --n) spellings.push_back(fmt::format("{}{}>", extra_id_opening, n));
  return spellings;
}

}  // namespace

PretrainedTokenizer::PretrainedTokenizer(TokenizerKind kind, std::vector<std::string> spellings,
                                         const PieceModel& model, const PretrainedSettings& settings,
                                         TokenizerFiles files)
    : VocabularyTokenizer(kind, std::move(spellings)),
      model_(model),
      clean_up_spaces_(settings.clean_up_spaces),
      files_(std::move(files)) {}

std::string PretrainedTokenizer::cleaned_up(std::string text) const {
  return clean_up_spaces_ ? pipeline::without_inner_spaces(std::move(text)) : text;
}

MarianTokenizer::MarianTokenizer(std::vector<std::string> spellings, const PieceModel& model,
                                 const PretrainedSettings& settings, TokenizerFiles files)
    : PretrainedTokenizer(TokenizerKind::marian, std::move(spellings), model, settings, std::move(files)) {}

Tokens MarianTokenizer::encode(std::string_view line) const {
  Tokens tokens;
  line = trim(line);
  if (const std::size_t close = line.find("<<"); line.starts_with(">>") && close != std::string_view::npos) {
    tokens.push_back(find(line.substr(0, close + 2)));
    line.remove_prefix(close + 2);
  }
  for (const std::string& piece : model().split(line)) tokens.push_back(find(piece));
  tokens.push_back(special().end);
  return tokens;
}

std::string MarianTokenizer::decode(std::span<const Token> tokens) const {
  return cleaned_up(std::string(trim(model().join(text_spellings(tokens, false)))));
}

T5Tokenizer::T5Tokenizer(const PieceModel& model, const PretrainedSettings& settings, TokenizerFiles files)
    : PretrainedTokenizer(TokenizerKind::t5, with_extra_ids(model.spellings(), settings.extra_ids), model, settings,
                          std::move(files)) {}

Tokens T5Tokenizer::encode(std::string_view line) const {
  constexpr std::size_t longest_extra_id = 20;
  Tokens tokens;
  const auto append_text = [&](std::string_view text) { model().append_ids(clean_text(text), tokens); };
  std::size_t done = 0;
  for (auto at = line.find(extra_id_opening); at != std::string_view::npos; at = line.find(extra_id_opening, at + 1)) {
    std::string_view candidate = line.substr(at, longest_extra_id);
    candidate = candidate.substr(0, candidate.find('>') + 1);
    const Token token = find(candidate);
    if (candidate.empty() || token == special().unknown) continue;
    append_text(line.substr(done, at - done));
    tokens.push_back(token);
    done = at + candidate.size();
  }
  append_text(line.substr(done));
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
