#include "tokenize/tokenizer_json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "support/json.hpp"
#include "tokenize/pipeline/model.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace {

// The special tokens are not listed as added tokens, since `tokenizers` would then match their spellings in text.
constexpr const char* word_level_template = R"({{
  "version": "1.0",
  "truncation": null,
  "padding": null,
  "added_tokens": [],
  "normalizer": {{"type": "Sequence", "normalizers": [
    {{"type": "NFC"}},
    {{"type": "Replace", "pattern": {{"Regex": "\\s+"}}, "content": " "}},
    {{"type": "Strip", "strip_left": true, "strip_right": true}}
  ]}},
  "pre_tokenizer": {},
  "post_processor": {{
    "type": "TemplateProcessing",
    "single": [{{"Sequence": {{"id": "A", "type_id": 0}}}}, {{"SpecialToken": {{"id": "</s>", "type_id": 0}}}}],
    "pair": [{{"Sequence": {{"id": "A", "type_id": 0}}}}, {{"Sequence": {{"id": "B", "type_id": 1}}}}],
    "special_tokens": {{"</s>": {{"id": "</s>", "ids": [{}], "tokens": ["</s>"]}}}}
  }},
  "decoder": {},
  "model": {{"type": "WordLevel", "unk_token": "<unk>", "vocab": {{{}
  }}}}
}}
)";
constexpr const char* split_on_punctuation = R"({"type": "Whitespace"})";
constexpr const char* split_characters =
    R"({"type": "Split", "pattern": {"Regex": "."}, "behavior": "Isolated", "invert": false})";

/// Parses `text` and hands it to `read`, turning the library's exceptions into ours.
template <class Read>
auto read_json(std::string_view text, const Read& read) {
  return with_json_errors([&] { return read(parse_json(text)); });
}

}  // namespace

void rethrow_json_error() {
  try {
    throw;
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    throw Error(fmt::format("not the JSON that was expected: {:.200}", cause.substr(cause.find(']') + 2)));
  }
}

std::vector<std::string> spellings_by_id(const nlohmann::json& vocabulary) {
  if (!vocabulary.is_object()) throw Error("a vocabulary must map tokens to their ids");
  check_vocabulary_size(vocabulary.size());
  std::vector<std::string> spellings;
  for (const auto& [spelling, value] : vocabulary.get_ref<const nlohmann::json::object_t&>()) {
    // A few published vocabularies skip some ids.
    if (!value.is_number_unsigned() || value.get<std::size_t>() >= 2 * vocabulary.size())
      throw Error(fmt::format("token '{:.40}' has an id that is out of range", spelling));
    const auto id = value.get<std::size_t>();
    if (id >= spellings.size()) spellings.resize(id + 1);
    if (!spellings[id].empty()) throw Error(fmt::format("two tokens have the id {}", id));
    spellings[id] = spelling;
  }
  return spellings;
}

std::string write_tokenizer_json(TokenizerKind kind, const std::vector<std::string>& spellings, Token end) {
  std::string entries;
  for (std::size_t id = 0; id < spellings.size(); ++id)
    entries += fmt::format("{}\n    {}: {}", id == 0 ? "" : ",", compact_json(nlohmann::json(spellings[id])), id);
  const bool words = kind == TokenizerKind::word;
  return fmt::format(word_level_template, words ? split_on_punctuation : split_characters, end,
                     words ? "null" : R"({"type": "Fuse"})", entries);
}

TokenizerJson read_tokenizer_json(std::string_view text) {
  check_json_limits(text, 4 * std::size_t{max_vocabulary_size});
  return read_json(text, [](const nlohmann::json& root) {
    const nlohmann::json& model = root.at("model");
    const auto split = root.at("pre_tokenizer").at("type").get<std::string>();
    if (model.at("type") != "WordLevel" || (split != "Whitespace" && split != "Split"))
      throw Error("not a word or character tokenizer");
    const TokenizerKind kind = split == "Whitespace" ? TokenizerKind::word : TokenizerKind::character;
    return TokenizerJson{kind, spellings_by_id(model.at("vocab"))};
  });
}

bool is_word_level_json(std::string_view text) {
  if (text.find(R"("WordLevel")") == std::string_view::npos) return false;
  check_json_limits(text, 4 * std::size_t{max_vocabulary_size});
  return read_json(text, [](const nlohmann::json& root) {
    for (const TokenizerKind kind : {TokenizerKind::word, TokenizerKind::character}) {
      const nlohmann::json ours = parse_json(write_tokenizer_json(kind, {}, 0));
      const auto is_ours = [&](const char* part) { return root.value(part, nlohmann::json()) == ours[part]; };
      if (is_ours("added_tokens") && is_ours("normalizer") && is_ours("pre_tokenizer")) return true;
    }
    return false;
  });
}

std::vector<std::string> read_vocabulary_json(std::string_view text) {
  check_json_limits(text, max_vocabulary_size);
  return read_json(text, spellings_by_id);
}

PretrainedSettings read_tokenizer_config(std::string_view text) {
  check_json_limits(text);
  return read_json(text, [](const nlohmann::json& root) {
    const auto is_on = [&](const char* key) { return root.contains(key) && root[key] == true; };
    constexpr int most_extra_ids = 100'000;
    const double extra_ids = root.value("extra_ids", static_cast<double>(PretrainedSettings().extra_ids));
    if (extra_ids < 0 || extra_ids > most_extra_ids) throw Error("extra_ids is out of range");
    return PretrainedSettings{is_on("clean_up_tokenization_spaces"), is_on("separate_vocabs"),
                              static_cast<int>(extra_ids), pipeline::string_or_empty(root, "tokenizer_class"),
                              pipeline::added_tokens_of(root)};
  });
}

std::vector<pipeline::AddedToken> read_added_tokens(std::string_view text) {
  check_json_limits(text, max_vocabulary_size);
  return read_json(text, [](const nlohmann::json& root) {
    std::vector<pipeline::AddedToken> tokens;
    for (const auto& [content, id] : root.get_ref<const nlohmann::json::object_t&>())
      tokens.push_back(pipeline::AddedToken::read(content, id, false));
    return tokens;
  });
}

}  // namespace heed
