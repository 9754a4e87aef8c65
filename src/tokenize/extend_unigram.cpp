// Adding characters to a Unigram vocabulary, by changing its files.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/json.hpp"
#include "support/words.hpp"
#include "tokenize/extend.hpp"
#include "tokenize/pipeline/steps.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace pipeline {
namespace {

/// The part as a Sequence, with a step that replaces one string by another at its start or its end.
nlohmann::json with_replacement(const nlohmann::json& part, const char* list, std::string_view from,
                                std::string_view to, bool at_start) {
  nlohmann::json steps = nlohmann::json::array();
  for (const nlohmann::json* step : steps_of(part, list)) steps.push_back(*step);
  const nlohmann::json step{{"type", "Replace"}, {"pattern", {{"String", from}}}, {"content", to}};
  const auto joins_tokens = [](const nlohmann::json& each) {
    return each["type"] == "ByteFallback" || each["type"] == "Fuse";
  };
  steps.insert(at_start ? steps.begin() : std::find_if(steps.begin(), steps.end(), joins_tokens), step);
  return {{"type", "Sequence"}, {list, steps}};
}

}  // namespace
}  // namespace pipeline

TokenizerFiles with_unigram_characters(const PipelineTokenizer& tokenizer, std::span<const std::string> lines,
                                       int first_new_id, std::set<std::string>& added) {
  std::set<std::string> missing;
  for (const std::string& line : lines)
    missing.merge(tokenizer.unknown_characters(replace_all(line, word_mark, escaped_word_mark)));
  TokenizerFiles files = tokenizer.files();
  if (missing.empty()) return files;

  nlohmann::json root = parse_json(files.at(tokenizer_json_name));
  nlohmann::json& vocabulary = root["model"]["vocab"];
  double lowest = 0;
  for (const nlohmann::json& entry : vocabulary) lowest = std::min(lowest, entry[1].get<double>());
  // Added tokens follow the pieces, so they become pieces too. An empty piece stands for no text.
  for (auto id = static_cast<Token>(vocabulary.size()); id < first_new_id; ++id)
    vocabulary.push_back(nlohmann::json::array({tokenizer.has(id) ? tokenizer.spelling(id) : "", lowest}));
  for (const std::string& character : missing) vocabulary.push_back(nlohmann::json::array({character, lowest}));
  if (missing.contains(std::string(escaped_word_mark))) {
    root["normalizer"] =
        pipeline::with_replacement(root["normalizer"], "normalizers", word_mark, escaped_word_mark, true);
    root["decoder"] = pipeline::with_replacement(root["decoder"], "decoders", escaped_word_mark, word_mark, false);
  }
  files[tokenizer_json_name] = compact_json(root);
  added.merge(missing);
  return files;
}

}  // namespace heed
