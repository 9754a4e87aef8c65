// The JSON files of Hugging Face tokenizers. Each reader throws Error with the cause, to which its caller adds the
// file.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "tokenize/pipeline/added_tokens.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {

inline constexpr const char* tokenizer_json_name = "tokenizer.json";
inline constexpr const char* tokenizer_config_name = "tokenizer_config.json";
inline constexpr const char* added_tokens_name = "added_tokens.json";

/// Throws the exception that is being handled, as an Error if it is the JSON library's.
[[noreturn]] void rethrow_json_error();

template <class Work>
auto with_json_errors(const Work& work) try {
  return work();
} catch (...) {
  rethrow_json_error();
}

/// Of an object that maps tokens to their ids. An id that it skips has an empty spelling.
std::vector<std::string> spellings_by_id(const nlohmann::json& vocabulary);

/// `tokenizer.json` for a `word` or `character` vocabulary.
std::string write_tokenizer_json(TokenizerKind kind, const std::vector<std::string>& spellings, Token end);

struct TokenizerJson {
  TokenizerKind kind = TokenizerKind::word;  ///< or `character`
  std::vector<std::string> spellings;
};
TokenizerJson read_tokenizer_json(std::string_view text);
/// Whether it is one that `write_tokenizer_json` wrote.
bool is_word_level_json(std::string_view text);

/// MarianMT's `vocab.json`, in the order of the ids.
std::vector<std::string> read_vocabulary_json(std::string_view text);

/// What matters of tokenizer_config.json.
struct PretrainedSettings {
  bool clean_up_spaces = false;
  bool separate_vocabularies = false;
  int extra_ids = 100;
  std::string tokenizer_class;
  std::vector<pipeline::AddedToken> added;
};
PretrainedSettings read_tokenizer_config(std::string_view text);
/// added_tokens.json.
std::vector<pipeline::AddedToken> read_added_tokens(std::string_view text);

}  // namespace heed
