// From an answer as a user writes it to the token or class that is meant.
#include <fmt/format.h>

#include <cctype>
#include <sstream>

#include "analysis/causal/probing.hpp"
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

/// The members of a set. An answer that is a class, or has nothing on a side of a `|`, is no set.
std::vector<std::string> members_of(const LoadedModel& model, const std::string& text) {
  std::vector<std::string> members;
  std::istringstream parts(text + '|');
  for (std::string part; std::getline(parts, part, '|');) members.push_back(part);
  const bool is_one =
      std::ranges::count(members, "") > 0 || std::ranges::count(model.labels, text) > 0 || model.tokenizer->find(text);
  return is_one ? std::vector{text} : members;
}

}  // namespace

bool is_set(const LoadedModel& model, const std::string& answer) { return members_of(model, answer).size() > 1; }

SpelledAnswer::SpelledAnswer(const LoadedModel& model, const Prompt& prompt, const Answer& answer) {
  const std::vector<int> positions = inference::required_positions(model, prompt);
  if (positions.size() != 1)
    throw UsageError(fmt::format("--answer needs a text with one prediction, and this has {}", positions.size()));
  position_ = positions.front();
  const auto spell = [&](const std::string& text, std::vector<Tokens>& to) {
    for (const std::string& member : members_of(model, text))
      to.push_back(tokens_named(model, member, follows_word(model, prompt.described, position_)));
  };
  spell(answer.text, answer_);
  if (answer.versus) spell(*answer.versus, versus_);
  metric_ = answer.metric.value_or(answer_.size() > 1 || versus_.size() > 1 ? Metric::probability : Metric::logit);
  if (metric_ == Metric::probability && model.config.class_scores == ClassScores::raw)
    throw UsageError("a regression has no probabilities; use --metric logit");
}

bool SpelledAnswer::is_ambiguous() const {
  const auto has_two = [](const Tokens& spellings) { return spellings.size() > 1; };
  return std::ranges::any_of(answer_, has_two) || std::ranges::any_of(versus_, has_two);
}

Output SpelledAnswer::resolved(std::span<const float> logits) const {
  const auto best = [&](std::span<const Tokens> members, std::size_t spelling) {
    float highest = -INFINITY;
    for (const Tokens& each : members) highest = each.size() > 1 ? std::max(highest, logits[each[spelling]]) : highest;
    return highest;
  };
  std::vector<Tokens> both = answer_;
  both.insert(both.end(), versus_.begin(), versus_.end());
  const auto chosen = [&](std::span<const Tokens> members) {
    // The members of sets are all spelled as the likeliest of them is.
    const std::span<const Tokens> deciding = both.size() > 2 ? both : members;
    const bool is_spaced = best(deciding, 0) >= best(deciding, 1);
    Tokens ids;
    for (const Tokens& each : members) {
      const Token id = is_spaced ? each.front() : each.back();
      if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    }
    return ids;
  };
  return {position_, chosen(answer_), chosen(versus_), metric_};
}

Output output_of(const ConditionedModel& model, const Prompt& prompt, const Answer& answer) {
  const SpelledAnswer spelled(*model, prompt, answer);
  std::vector<float> logits;
  // The choice is the whole model's, so that the answer stays the same when heads are switched off.
  if (spelled.is_ambiguous())
    model->run([&] { logits = logits_at(*model, prompt, std::array{spelled.position()}, {}).value().to_vector(); });
  return spelled.resolved(logits);
}

Compared described(const LoadedModel& model, const Output& output) {
  const auto listed = [&](const Tokens& ids) {
    std::string text;
    for (const Token& id : ids) text += (&id == ids.data() ? "" : "|") + text_of(model, id);
    return text;
  };
  return {listed(output.answer), output.versus.empty() ? std::nullopt : std::optional(listed(output.versus))};
}

}  // namespace heed::inspect
