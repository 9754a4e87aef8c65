#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "store/gguf/vocabulary.hpp"
#include "support/json.hpp"
#include "support/words.hpp"
#include "tokenize/pipeline/steps.hpp"
#include "tokenize/tokenizer.hpp"
#include "tokenize/tokenizer_json.hpp"
#include "tokenize/vocabulary.hpp"

namespace heed {
namespace {

std::string pre_tokenizer_name(const nlohmann::json& description) {
  std::string steps;
  for (const nlohmann::json* step : pipeline::steps_of(description.at("pre_tokenizer"), "pretokenizers")) {
    const std::string type = step->at("type");
    if (type == "ByteLevel" && !step->value("add_prefix_space", true)) {
      steps += step->value("use_regex", true) ? "[GPT-2]" : "";
    } else if (type == "Split" && step->at("behavior") == "Isolated") {
      steps += step->at("pattern").value("Regex", type);
    } else {
      steps += step->value("individual_digits", false) ? "[digits]" : type;
    }
  }
  for (const auto& [name, pattern] : gguf_pre_tokenizers()) {
    if (pattern == steps) return name;
  }
  throw Error(
      "heed knows no name in llama.cpp for its pre-tokenizer, only those of GPT-2, SmolLM, Llama 3, Qwen2 and GPT-4o");
}

std::vector<std::string> merges_of(const nlohmann::json& description) {
  std::vector<std::string> merges;
  for (const nlohmann::json& merge : description.at("model").value("merges", nlohmann::json::array()))
    merges.push_back(merge.is_string() ? merge.get<std::string>()
                                       : merge.at(0).get<std::string>() + ' ' + merge.at(1).get<std::string>());
  return merges;
}

/// llama.cpp has no tokenizer of characters, but merges can join the bytes of each. Spells `character` as its bytes.
void merge_bytes(std::string& character, std::set<std::string>& merges) {
  for (const char byte : std::exchange(character, {})) {
    const std::string next(pipeline::byte_level_spelling(byte));
    if (!character.empty()) merges.insert(fmt::format("{} {}", character, next));
    character += next;
  }
}

/// For SentencePiece's kind of BPE, which joins the neighbours that make the token of the highest score.
std::vector<float> scores_of(const std::vector<std::string>& merges, const PipelineTokenizer& tokenizer, int rows) {
  std::vector<float> scores(rows, -1e9F);
  for (std::size_t rank = merges.size(); rank-- > 0;) {
    if (const auto id = tokenizer.find(replace_all(merges[rank], " ", ""))) scores[*id] = -static_cast<float>(rank);
  }
  return scores;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> gguf_pre_tokenizers() {
  const std::string endings = R"((?i:'s|'t|'re|'ve|'m|'ll|'d))", lead = R"([^\r\n\p{L}\p{N}]?)";
  const std::string letters = endings + '|' + lead + R"(\p{L}+|)", spaces = R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";
  const std::string signs = R"(| ?[^\s\p{L}\p{N}]+[\r\n]*)", llama3 = letters + R"(\p{N}{1,3})" + signs + spaces;
  const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])", lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
  return {{"gpt-2", "[GPT-2]"},
          {"olmo", "[GPT-2]"},
          {"smollm", "[digits][GPT-2]"},
          {"starcoder", "[digits][GPT-2]"},
          {"llama-bpe", llama3},
          {"llama3", llama3},
          {"smaug-bpe", llama3},
          {"dbrx", llama3},
          {"qwen2", letters + R"(\p{N})" + signs + spaces},
          {"deepseek-r1-qwen", letters + R"(\p{N})" + signs + spaces},
          {"gpt-4o", lead + upper + '*' + lower + '+' + endings + "?|" + lead + upper + '+' + lower + '*' + endings +
                         R"(?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*)" + spaces}};
}

GgufMetadata gguf_vocabulary(const StoredModel& model, const PipelineTokenizer& tokenizer) {
  const auto description = nlohmann::json::parse(tokenizer.files().at(tokenizer_json_name));
  const std::string_view kind = tokenizer.model_name();
  const bool of_pieces = kind == "bpe" && description.at("model").value("byte_fallback", false);
  if (!of_pieces && kind != "byte-bpe" && kind != "char")
    throw Error(
        fmt::format("its tokenizer is '{}', and heed writes characters and the BPEs that cover all bytes", kind));
  const nlohmann::json normalizer = description.value("normalizer", nlohmann::json());
  for (const nlohmann::json* step : pipeline::steps_of(normalizer, "normalizers")) {
    const std::string type = step->at("type");
    if (type != "NFC" && !(of_pieces && (type == "Prepend" || type == "Replace")))
      throw Error(fmt::format("its tokenizer has the normalizer {}, which llama.cpp would not apply", type));
  }

  std::vector<std::string> tokens;
  std::vector<int> types;
  std::set<std::string> character_merges;
  for (Token id = 0; id < model.config.vocabulary; ++id) {
    std::string& token = tokens.emplace_back(tokenizer.spelling(id));
    const bool is_byte = of_pieces && token.size() == 6 && token.starts_with("<0x");
    const GgufToken type = !tokenizer.has(id)                               ? GgufToken::unused
                           : id == tokenizer.special().unknown              ? GgufToken::unknown
                           : tokenizer.is_special(id)                       ? GgufToken::control
                           : !description["model"]["vocab"].contains(token) ? GgufToken::user_defined
                           : is_byte                                        ? GgufToken::byte
                                                                            : GgufToken::normal;
    types.push_back(static_cast<int>(type));
    if (kind != "char" || type != GgufToken::normal) continue;
    if (token.starts_with("<0x")) token = tokenizer.token_bytes(id);
    merge_bytes(token, character_merges);
  }

  const Encoding letter = tokenizer.encode_text("a", {.warn = [](std::string_view) {}});
  const auto is_added = [&](std::size_t i) { return i < letter.ids.size() && letter.sequence_ids[i] < 0; };
  GgufMetadata keys{{"model", std::string(of_pieces ? "llama" : "gpt2")},
                    {"tokens", tokens},
                    {"token_type", types},
                    {"add_bos_token", is_added(0)},
                    {"add_eos_token", is_added(letter.ids.size() - 1)}};
  if (of_pieces) {
    keys["scores"] = scores_of(merges_of(description), tokenizer, model.config.vocabulary);
    keys["add_space_prefix"] = tokenizer.spelling(letter.ids.at(is_added(0) ? 1 : 0)).starts_with(word_mark);
  } else {
    keys["pre"] = kind == "char" ? "gpt-2" : pre_tokenizer_name(description);
    keys["merges"] =
        kind == "char" ? std::vector(character_merges.begin(), character_merges.end()) : merges_of(description);
  }

  const NamedTokens& named = tokenizer.named();
  Tokens ends = model.sampling.end_tokens;
  std::erase(ends, named.eos);
  if (named.eos) ends.insert(ends.begin(), *named.eos);
  for (std::size_t i = 0; const char* key : {"eos_token_id", "eot_token_id", "eom_token_id"})
    if (i < ends.size()) keys[key] = ends[i++];
  // Without one, llama.cpp would take token 11, which is a comma in GPT-2's vocabulary.
  const std::optional<Token> start = named.bos ? named.bos : model.sampling.start_token;
  if (start || !ends.empty()) keys["bos_token_id"] = start ? *start : ends.front();
  if (named.unknown) keys["unknown_token_id"] = *named.unknown;
  if (named.pad) keys["padding_token_id"] = *named.pad;
  return keys;
}

}  // namespace heed
