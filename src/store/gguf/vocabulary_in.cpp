// Builds the tokenizer that a file's metadata stands for.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <unordered_set>

#include "store/gguf/vocabulary.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "tokenize/pipeline/description.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace {

using SpelledIds = std::unordered_map<std::string_view, Token>;

/// SentencePiece joins the neighbours that make the token of the highest score.
auto merges_by_score(const std::vector<std::string>& tokens, const SpelledIds& ids, const std::vector<float>& scores) {
  constexpr std::size_t longest_merged = 256;
  if (scores.size() != tokens.size() || !all_finite(scores))
    throw Error("'tokenizer.ggml.scores' must have a finite score for each token");
  Tokens order;
  for (const auto& [spelling, id] : ids) order.push_back(id);
  std::ranges::sort(order, {}, [&](Token id) { return std::pair(-scores[id], id); });
  decltype(pipeline::BpeTables::merges) merges;
  for (const Token id : order) {
    const std::string_view token = tokens[id];
    for (std::size_t cut = 1; cut < token.size() && token.size() <= longest_merged; ++cut) {
      if (ids.contains(token.substr(0, cut)) && ids.contains(token.substr(cut)))
        merges.emplace_back(token.substr(0, cut), token.substr(cut));
    }
  }
  return merges;
}

void describe_pieces(const GgufFile& file, nlohmann::json& root) {
  root["model"].update({{"byte_fallback", true}, {"fuse_unk", true}});
  root["normalizer"] = parse_json(
      R"({"type": "Sequence", "normalizers": [{"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]})");
  root["decoder"] =
      parse_json(R"({"type": "Sequence", "decoders": [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
    {"type": "ByteFallback"}, {"type": "Fuse"}]})");
  if (!file.get("tokenizer.ggml.add_space_prefix", true)) return;
  root["normalizer"]["normalizers"].push_back({{"type", "Prepend"}, {"prepend", word_mark}});
  root["decoder"]["decoders"].push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
}

void describe_bytes(const std::string& name, nlohmann::json& root) {
  const auto known = gguf_pre_tokenizers();
  const auto found = std::ranges::find(known, name, [](const auto& row) { return row.first; });
  if (found == known.end())
    throw Error(fmt::format("heed does not know the pre-tokenizer '{:.40}' in 'tokenizer.ggml.pre'", printable(name)));
  const std::string& pattern = found->second;
  nlohmann::json steps = nlohmann::json::array();
  if (pattern.starts_with("[digits]")) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
  if (!pattern.ends_with("[GPT-2]"))
    steps.push_back(
        {{"type", "Split"}, {"pattern", {{"Regex", pattern}}}, {"behavior", "Isolated"}, {"invert", false}});
  steps.push_back({{"type", "ByteLevel"},
                   {"add_prefix_space", false},
                   {"trim_offsets", false},
                   {"use_regex", pattern.ends_with("[GPT-2]")}});
  root["decoder"] = steps.back();
  root["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", steps}};
  root["model"]["ignore_merges"] = name.starts_with("llama");
}

}  // namespace

void add_gguf_tokenizer(const GgufFile& file, StoredModel& model) {
  const std::string key = "tokenizer.ggml.", kind = file.get<std::string>(key + "model");
  if (kind != "llama" && kind != "gpt2")
    throw Error(fmt::format("heed does not support the tokenizer '{:.40}'", printable(kind)));
  const auto& tokens = file.get<std::vector<std::string>>(key + "tokens");
  const std::vector<int> types = file.get(key + "token_type", std::vector(tokens.size(), 1));
  if (std::ssize(tokens) > model.config.vocabulary || types.size() != tokens.size())
    throw Error("the tokens do not match their types, or the model's rows");

  nlohmann::json root{
      {"model", {{"type", "BPE"}, {"vocab", nlohmann::json::object()}, {"merges", nlohmann::json::array()}}},
      {"added_tokens", nlohmann::json::array()}};
  check_vocabulary_size(tokens.size());
  pipeline::BpeTables tables;
  std::unordered_set<std::string_view> vocabulary(tokens.size());
  SpelledIds plain;
  for (Token id = 0; id < std::ssize(tokens); ++id) {
    const std::string& token = tokens[id];
    const auto type = static_cast<GgufToken>(types[id]);
    if (type == GgufToken::unused || token.empty() || !is_utf8(token) || !vocabulary.insert(token).second) continue;
    tables.spellings.resize(id);
    tables.spellings.push_back(token);
    if (type == GgufToken::normal && kind == "llama") plain.emplace(token, id);
    if (type == GgufToken::unknown) root["model"]["unk_token"] = token;
    if (type == GgufToken::normal || type == GgufToken::byte) continue;
    root["added_tokens"].push_back({{"id", id},
                                    {"content", token},
                                    {"special", type != GgufToken::user_defined},
                                    {"normalized", false},
                                    {"single_word", false},
                                    {"lstrip", false},
                                    {"rstrip", false}});
    // llama.cpp ends a text at these too, and files rely on that.
    constexpr std::array ends{"<|im_end|>", "<|eot_id|>", "<|end|>", "<end_of_turn>", "<|endoftext|>"};
    if (std::ranges::count(ends, token) > 0) model.sampling.end_tokens.push_back(id);
  }
  const std::string pre = file.get<std::string>(key + "pre", "gpt-2");
  if (kind == "llama") {
    tables.merges = merges_by_score(tokens, plain, file.get<std::vector<float>>(key + "scores"));
    describe_pieces(file, root);
  } else {
    if (file.metadata.contains(key + "merges")) {
      for (const std::string& merge : file.get<std::vector<std::string>>(key + "merges"))
        tables.merges.push_back(pipeline::sides_of_merge(merge));
    }
    describe_bytes(pre, root);
  }

  nlohmann::json settings{{"tokenizer_class", "PreTrainedTokenizerFast"}};
  const auto id_of = [&](const std::string& role) {
    const int id = file.get(key + role + "_token_id", -1);
    return id >= 0 && id < std::ssize(tokens) && vocabulary.contains(tokens[id]) ? std::optional(id) : std::nullopt;
  };
  for (const auto& [role, setting] :
       {std::pair{"bos", "bos_token"}, {"eos", "eos_token"}, {"unknown", "unk_token"}, {"padding", "pad_token"}}) {
    if (const auto id = id_of(role)) settings[setting] = tokens[*id];
  }
  for (const char* role : {"eos", "eot", "eom"}) {
    if (const auto id = id_of(role); id && std::ranges::count(model.sampling.end_tokens, *id) == 0)
      model.sampling.end_tokens.push_back(*id);
  }
  if (const auto start = id_of("bos");
      start && file.get(key + "add_bos_token", kind == "llama" || pre.starts_with("llama"))) {
    root["post_processor"] = parse_json(R"({"type": "TemplateProcessing",
      "single": [{"SpecialToken": {"id": "bos", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
      "pair": [{"SpecialToken": {"id": "bos", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}]})");
    root["post_processor"]["special_tokens"]["bos"] = {{"id", "bos"}, {"ids", {*start}}, {"tokens", {tokens[*start]}}};
  }
  if (file.metadata.contains("tokenizer.chat_template"))
    settings["chat_template"] = file.get<std::string>("tokenizer.chat_template");
  model.source_tokenizer = model.target_tokenizer = std::make_shared<PipelineTokenizer>(
      pipeline::describe({{tokenizer_json_name, compact_json(root)}, {tokenizer_config_name, compact_json(settings)}},
                         {}, model.config.vocabulary, std::move(tables)));
}

}  // namespace heed
