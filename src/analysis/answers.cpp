// From an answer as a user writes it to the token or class that is meant.
#include <fmt/format.h>

#include <cctype>

#include "analysis/probing.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

using inference::text_of;

Token class_named(const LoadedModel& model, const std::string& text) {
  for (Token id = 0; id < std::ssize(model.labels); ++id) {
    if (case_folded(model.labels[id]) == case_folded(text)) return id;
  }
  throw UsageError(fmt::format("there is no class '{}'; this model has {}", text, fmt::join(model.labels, ", ")));
}

Tokens bare_tokens(const LoadedModel& model, const std::string& text) {
  return model.tokenizer->encode_text(text, {.add_special = false}).ids;
}

/// The one token that an answer can mean, or two: with and without a space before it.
Tokens tokens_named(const LoadedModel& model, const std::string& text, bool after_word) {
  if (!is_utf8(text)) throw UsageError("an answer is not UTF-8");
  if (const auto id = text.starts_with("id:") ? whole_number<Token>(text.substr(3)) : std::nullopt) {
    require_range("the id", *id, 0, (model.config.classes > 0 ? model.config.classes : model.config.vocabulary) - 1);
    return {*id};
  }
  if (!model.labels.empty()) return {class_named(model, text)};
  const auto is_one = [&](const Tokens& ids) {
    return ids.size() == 1 && ids[0] != model.tokenizers.target->special().unknown;
  };
  const bool is_word =
      !text.empty() && (std::isalnum(static_cast<unsigned char>(text[0])) != 0 || (text[0] & 0x80) != 0);
  const Tokens spaced = after_word && is_word ? bare_tokens(model, ' ' + text) : Tokens();
  Tokens literal = bare_tokens(model, text);
  if (is_one(spaced)) return is_one(literal) && literal != spaced ? Tokens{spaced[0], literal[0]} : Tokens{spaced[0]};
  if (is_one(literal)) return literal;
  // Some tokenizers put a space before any text.
  const Tokens bare = bare_tokens(model, std::string(trim(text)));
  if (is_one(bare) && text_of(model, bare[0]) == text) return {bare[0]};
  // A table's cell may have spaces around its word.
  if (!is_blank(text) && trim(text) != text) return tokens_named(model, std::string(trim(text)), after_word);
  std::string pieces;
  for (const Token id : spaced.empty() || text_of(model, spaced[0]) == " " ? literal : spaced)
    pieces += fmt::format(", \"{}\" (id:{})", text_of(model, id), id);
  throw UsageError(
      fmt::format("an answer is one token, and \"{}\" is {}", text,
                  pieces.empty() ? "none" : "read as" + pieces.substr(1) + "; name one by its text or id"));
}

/// An answer follows the text, or takes the place of a mask.
bool follows_word(const LoadedModel& model, const AttentionMaps& text, int position) {
  if (model.translates()) return !is_blank(text.target_text);
  const AttendedToken& token = text.source.at(position);
  if (model.config.family == Family::encoder) return token.word > 0;
  const std::string_view before = std::string_view(text.source_text).substr(0, token.end);
  return trim(before).end() == before.end() && !is_blank(before);
}

}  // namespace

Output output_of(const ConditionedModel& model, const Prompt& prompt, const Answer& answer) {
  const std::vector<int> positions = inference::required_positions(*model, prompt);
  if (positions.size() != 1)
    throw UsageError(fmt::format("--answer needs a text with one prediction, and this has {}", positions.size()));
  const auto likelier_token = [&](const std::string& text) {
    const Tokens spellings = tokens_named(*model, text, follows_word(*model, prompt.described, positions.front()));
    if (spellings.size() == 1) return spellings[0];
    // The choice is the whole model's, so that the answer stays the same when heads are switched off.
    float lead = 0;
    model->run([&] {
      const Output both{positions.front(), spellings[0], spellings[1]};
      lead = logit_differences(*model, prompt, {&both, 1}, {}).value().to_vector().front();
    });
    return spellings[lead >= 0 ? 0 : 1];
  };
  Output output{positions.front(), likelier_token(answer.text)};
  if (answer.versus) output.versus = likelier_token(*answer.versus);
  return output;
}

}  // namespace heed::inspect
