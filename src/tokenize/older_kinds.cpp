#include "tokenize/older_kinds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/pipeline/description.hpp"

namespace heed {
namespace pipeline {
namespace {

using Spellings = std::vector<std::string_view>;

constexpr std::string_view extra_id_opening = "<extra_id_";

/// The no-break spaces that a learned vocabulary has tokens for.
std::u32string kept_spaces_of(const Model& model, TokenizerKind kind) {
  std::u32string kept;
  for (const char32_t code : no_break_spaces) {
    std::string spelling;
    append_utf8(spelling, code);
    if (kind <= TokenizerKind::unigram && model.find(spelling) != no_token) kept += code;
  }
  return kept;
}

/// Cleans a line, and looks each of its words or characters up.
class UnitLookup final : public Model {
 public:
  UnitLookup(TokenizerKind kind, std::vector<std::string> spellings)
      : Model(std::move(spellings)), kind_(kind), kept_spaces_(kept_spaces_of(*this, kind)) {}

  std::string_view type() const override { return "WordLevel"; }
  void tokenize(std::string_view line, std::vector<Piece>& pieces) const override {
    const std::string clean = clean_text_keeping(line, kept_spaces_);
    for (const std::string_view unit : split_units(kind_, clean)) {
      const Token id = find(unit);
      pieces.push_back({id == no_token ? unknown() : id, {0, line.size()}});
    }
  }

 private:
  TokenizerKind kind_;
  std::u32string kept_spaces_;
};

/// The SentencePiece library, which normalizes and splits a line by itself.
class SentencePiece final : public Model {
 public:
  SentencePiece(TokenizerKind kind, std::vector<std::string> spellings, PieceModel model)
      : Model(std::move(spellings)), kind_(kind), kept_spaces_(kept_spaces_of(*this, kind)), model_(std::move(model)) {}

  std::string_view type() const override { return "SentencePiece"; }
  std::string serialized() const override { return model_.bytes(); }
  void hide(const Tokens& tokens) override { hidden_ = tokens; }

  void tokenize(std::string_view line, std::vector<Piece>& pieces) const override {
    Tokens ids = kind_ == TokenizerKind::marian ? listed_ids(line) : model_.ids(clean_text_keeping(line, kept_spaces_));
    if (kind_ == TokenizerKind::t5) settle_ties(ids);
    for (const Token id : ids) pieces.push_back({id, {0, line.size()}});
  }

 private:
  Tokens listed_ids(std::string_view line) const {
    Tokens ids;
    for (const std::string& piece : model_.split(line)) {
      const Token id = find(piece);
      ids.push_back(id == no_token || std::ranges::count(hidden_, id) > 0 ? unknown() : id);
    }
    return ids;
  }

  /// `mm m` and `m mm` score the same. SentencePiece lets rounding choose, while `transformers` puts the longer last.
  void settle_ties(Tokens& ids) const {
    const auto belongs_after = [&](Token first, Token second) {
      const std::string& a = spellings()[first];
      const std::string& b = spellings()[second];
      return a.size() > b.size() && a.starts_with(b) && a + b == b + a;
    };
    for (std::size_t i = 1; i < ids.size(); ++i)
      for (std::size_t j = i; j > 0 && belongs_after(ids[j - 1], ids[j]); --j) std::swap(ids[j - 1], ids[j]);
  }

  TokenizerKind kind_;
  std::u32string kept_spaces_;
  PieceModel model_;
  Tokens hidden_;
};

/// What all these kinds share: special tokens by their usual spellings, and the end token after each line.
Description describe_older(TokenizerKind kind, std::unique_ptr<Model> model, TokenizerFiles files) {
  const auto optional = [&](std::string_view spelling) {
    const Token id = model->find(spelling);
    return id == no_token ? std::nullopt : std::optional(id);
  };
  const auto required = [&](std::string_view spelling) {
    if (const auto token = optional(spelling)) return *token;
    throw Error(fmt::format("the vocabulary has no {} token", spelling));
  };
  const SpecialTokens special{required(end_spelling), required(unknown_spelling), optional(padding_spelling),
                              optional(start_spelling)};
  const Decoder::Step spaced = [kind](const std::string& token, bool first) {
    return kind == TokenizerKind::word && !first ? ' ' + token : replace_all(token, word_mark, " ");
  };
  Description result{{}, {}, std::move(model), {}, Decoder(spaced)};
  result.post_processor.single.push_back({-1, 0, special.end});
  result.size = static_cast<int>(result.model->spellings().size());
  result.named = {special.start, special.end, special.unknown, special.padding, {}, {}, {}};
  result.kind = kind;
  result.special = special;
  result.left_out = {special.end, special.padding.value_or(no_token), special.start.value_or(no_token)};
  result.model->hide(result.left_out);
  result.kept_spaces = kept_spaces_of(*result.model, kind);
  result.is_older_kind = true;
  result.files = std::move(files);
  return result;
}

Description describe_pretrained(TokenizerKind kind, std::vector<std::string> spellings, const PieceModel& model,
                                const PretrainedSettings& settings, TokenizerFiles files, int rows) {
  for (const AddedToken& token : settings.added) {
    if (token.id >= rows) continue;
    if (token.id >= std::ssize(spellings)) spellings.resize(token.id + 1);
    if (token.id < 0 || (!spellings[token.id].empty() && spellings[token.id] != token.content))
      throw Error(fmt::format("the added token '{:.40}' has the id {}, which is taken or out of range",
                              printable(token.content), token.id));
    spellings[token.id] = token.content;
  }
  Description result =
      describe_older(kind, std::make_unique<SentencePiece>(kind, std::move(spellings), model), std::move(files));
  result.left_out.push_back(result.special.unknown);
  result.cleans_up_spaces = settings.clean_up_spaces;
  for (AddedToken token : settings.added) {
    if (token.id >= rows || token.content.empty() || std::ranges::count(result.left_out, token.id) > 0) continue;
    token.special = token.normalized = false;
    result.added.emplace(token.id, token);
  }
  for (Token id = 0; id < result.size && kind == TokenizerKind::t5; ++id) {
    const std::string& spelling = result.model->spellings()[id];
    if (spelling.starts_with(extra_id_opening)) result.added.emplace(id, AddedToken{spelling, id});
  }
  return result;
}

}  // namespace
}  // namespace pipeline

std::vector<std::string_view> split_units(TokenizerKind kind, std::string_view clean) {
  if (kind == TokenizerKind::word) return split_punctuation(clean);
  std::vector<std::string_view> characters;
  characters.reserve(clean.size());
  while (!clean.empty()) characters.push_back(take_character(clean).bytes);
  return characters;
}

std::shared_ptr<const PipelineTokenizer> word_level_tokenizer(TokenizerKind kind, std::vector<std::string> spellings,
                                                              Spacing spacing, TokenizerFiles files) {
  pipeline::Description description = pipeline::describe_older(
      kind, std::make_unique<pipeline::UnitLookup>(kind, std::move(spellings)), std::move(files));
  description.join = [kind, spacing = std::move(spacing),
                      kept = description.kept_spaces](const pipeline::Spellings& units) {
    if (kind == TokenizerKind::word) return spacing.join(units);
    std::string text;
    for (const std::string_view character : units) text += character;
    return clean_text_keeping(text, kept);
  };
  return std::make_shared<PipelineTokenizer>(std::move(description));
}

std::shared_ptr<const PipelineTokenizer> subword_tokenizer(TokenizerKind kind, const PieceModel& model) {
  pipeline::Description description =
      pipeline::describe_older(kind, std::make_unique<pipeline::SentencePiece>(kind, model.spellings(), model),
                               {{subword_file_name(kind), model.bytes()}});
  description.join = [model, kept = description.kept_spaces](const pipeline::Spellings& pieces) {
    return clean_text_keeping(model.join(pieces), kept);
  };
  return std::make_shared<PipelineTokenizer>(std::move(description));
}

std::shared_ptr<const PipelineTokenizer> marian_tokenizer(std::vector<std::string> spellings, const PieceModel& model,
                                                          const PretrainedSettings& settings, TokenizerFiles files,
                                                          int rows) {
  pipeline::Description description = pipeline::describe_pretrained(TokenizerKind::marian, std::move(spellings), model,
                                                                    settings, std::move(files), rows);
  description.join = [model](const pipeline::Spellings& pieces) { return std::string(trim(model.join(pieces))); };
  return std::make_shared<PipelineTokenizer>(std::move(description));
}

std::shared_ptr<const PipelineTokenizer> t5_tokenizer(const PieceModel& model, const PretrainedSettings& settings,
                                                      TokenizerFiles files, int rows) {
  // The extra ids follow the pieces, unless the files number them.
  const bool are_numbered = std::ranges::any_of(settings.added, [](const pipeline::AddedToken& token) {
    return token.content.starts_with(pipeline::extra_id_opening);
  });
  std::vector<std::string> spellings = model.spellings();
  for (int n = settings.extra_ids - 1; !are_numbered && n >= 0 && std::ssize(spellings) < rows; --n)
    spellings.push_back(fmt::format("{}{}>", pipeline::extra_id_opening, n));
  pipeline::Description description =
      pipeline::describe_pretrained(TokenizerKind::t5, std::move(spellings), model, settings, std::move(files), rows);
  description.join = [model](const pipeline::Spellings& pieces) {
    std::string text;
    for (const std::string_view piece : pieces) text += piece;
    if (text.starts_with(word_mark)) text.erase(0, word_mark.size());
    return model.unescaped(text);
  };
  return std::make_shared<PipelineTokenizer>(std::move(description));
}

}  // namespace heed
