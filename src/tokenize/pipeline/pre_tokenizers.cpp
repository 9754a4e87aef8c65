#include <nlohmann/json.hpp>

#include "tokenize/pipeline/steps.hpp"

namespace heed::pipeline {
namespace {

/// What becomes of a delimiter.
enum class Behavior { removed, isolated, merged_with_previous, merged_with_next, contiguous };

constexpr std::string_view punctuation_pattern = R"([\p{P}!-/:-@\[-`{-~])";

Behavior behavior_of(const nlohmann::json& step) {
  const std::string name = step.value("behavior", "Isolated");
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::merged_with_previous;
  if (name == "MergedWithNext") return Behavior::merged_with_next;
  if (name != "Contiguous") refuse("behavior", name);
  return Behavior::contiguous;
}

/// The delimiters are the matches, or if `invert` what lies between them.
PreTokenizer::Step splitting(const Pattern& pattern, Behavior behavior, bool invert = false) {
  return [=](TextView text, const TextSink& sink) {
    std::size_t begin = 0;
    bool after_delimiter = false;
    const auto end_word = [&](std::size_t end) {
      if (end > begin) sink(text.slice(begin, end));
      begin = end;
    };
    const auto visit = [&](Range range, bool is_match) {
      const bool is_delimiter = is_match != invert;
      const bool joins = behavior == Behavior::merged_with_previous ? is_delimiter && !after_delimiter
                         : behavior == Behavior::merged_with_next
                             ? !is_delimiter && after_delimiter
                             : behavior == Behavior::contiguous && is_delimiter == after_delimiter;
      if (!joins) end_word(range.first);
      if (is_delimiter && behavior == Behavior::removed) begin = range.second;
      after_delimiter = is_delimiter;
    };
    pattern.partition(text.bytes, std::cref(visit));
    end_word(text.size());
  };
}

PreTokenizer::Step splitting(std::string_view regex, Behavior behavior, bool invert = false) {
  return splitting(Pattern::regex(regex), behavior, invert);
}

/// Writes `space` for each space, and puts one before a word that has none, if `scheme` says so.
PreTokenizer::Step marking_spaces(const std::string& space, const std::string& scheme) {
  return [space, always = scheme == "always", first = scheme == "first"](TextView text, const TextSink& sink) {
    AlignedText result;
    if ((always || (first && text.at_start)) && !text.bytes.starts_with(' ') && !text.bytes.starts_with(space))
      result.append(space, text.slice(0, 1));
    text.each_character(
        [&](char32_t code, TextView character) { result.append(code == ' ' ? space : character.bytes, character); });
    sink(result.view());
  };
}

void spell_bytes(TextView text, const TextSink& sink) {
  std::string spelled;
  std::vector<Range> origins;
  for (std::size_t i = 0; i < text.size(); ++i) {
    for (const char byte : byte_level_spelling(text.bytes[i])) spelled += byte;
    if (text.origins != nullptr) origins.resize(spelled.size(), text.origins[i]);
  }
  sink({spelled, text.origins == nullptr ? nullptr : origins.data(), text.at_start});
}

std::string character_of(const nlohmann::json& step, const char* key) {
  std::string text = step.at(key);
  std::string_view rest = text;
  if (text.empty() || take_character(rest).bytes != text)
    throw Error(std::string("'") + key + "' must be one character");
  return text;
}

std::vector<PreTokenizer::Step> pre_tokenizer_steps(const nlohmann::json& step) {
  const std::string type = step.at("type");
  if (type == "Split") return {splitting(pattern_of(step), behavior_of(step), step.value("invert", false))};
  if (type == "Whitespace")
    return {splitting(R"([\w\x{200C}\x{200D}]+|[^\w\x{200C}\x{200D}\s]+)", Behavior::removed, true)};
  if (type == "WhitespaceSplit") return {splitting(R"(\s+)", Behavior::removed)};
  if (type == "Punctuation") return {splitting(punctuation_pattern, behavior_of(step))};
  if (type == "BertPreTokenizer")
    return {splitting(R"(\s+)", Behavior::removed), splitting(punctuation_pattern, Behavior::isolated)};
  if (type == "Digits")
    return {splitting(R"(\p{N})", step.value("individual_digits", false) ? Behavior::isolated : Behavior::contiguous)};
  if (type == "CharDelimiterSplit")
    return {splitting(Pattern::literal(character_of(step, "delimiter")), Behavior::removed)};

  std::vector<PreTokenizer::Step> steps;
  if (type == "Metaspace") {
    const std::string space = character_of(step, "replacement");
    steps.push_back(marking_spaces(space, prepend_scheme_of(step)));
    if (step.value("split", true)) steps.push_back(splitting(Pattern::literal(space), Behavior::merged_with_next));
  } else if (type == "ByteLevel") {
    if (step.value("add_prefix_space", true)) steps.push_back(marking_spaces(" ", "always"));
    if (step.value("use_regex", true)) steps.push_back(splitting(gpt2_pattern, Behavior::isolated));
    steps.emplace_back(spell_bytes);
  } else {
    refuse("pre-tokenizer", type);
  }
  return steps;
}

}  // namespace

PreTokenizer::PreTokenizer(const nlohmann::json& part) {
  int metaspaces = 0;
  for (const nlohmann::json* listed : steps_of(part, "pretokenizers")) {
    // Each of these lengthens the text, and a chain of them could do so without bound.
    if (listed->at("type") == "ByteLevel" && std::exchange(byte_level_, true))
      refuse("second pre-tokenizer", "ByteLevel");
    if (listed->at("type") == "Metaspace" && ++metaspaces > 1) refuse("second pre-tokenizer", "Metaspace");
    for (Step& step : pre_tokenizer_steps(*listed)) steps_.push_back(std::move(step));
  }
}

void PreTokenizer::split(TextView text, const TextSink& word, std::size_t step) const {
  if (text.size() == 0) return;
  if (step == steps_.size()) return word(text);
  if (step + 1 == steps_.size()) return steps_[step](text, word);
  const auto next = [&](TextView piece) { split(piece, word, step + 1); };
  steps_[step](text, std::cref(next));
}

}  // namespace heed::pipeline
