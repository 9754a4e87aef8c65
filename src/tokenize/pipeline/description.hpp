// What the files of a tokenizer say, taken together.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "tokenize/pipeline/added_tokens.hpp"
#include "tokenize/pipeline/model.hpp"
#include "tokenize/pipeline/steps.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed::pipeline {

struct Description {
  Normalizer normalizer;
  PreTokenizer pre_tokenizer;
  std::unique_ptr<Model> model;
  PostProcessor post_processor;
  Decoder decoder;
  bool has_merges = false;

  std::map<Token, AddedToken> added = {};
  std::map<std::string, Token, std::less<>> added_ids = {};
  int size = 0;
  NamedTokens named = {};
  TokenizerKind kind = TokenizerKind::pipeline;
  SpecialTokens special = {};
  Tokens left_out = {};  ///< in decoding
  /// Whether it comes from files that predate tokenizer.json. Such a tokenizer decodes a whole text by `join`.
  bool is_older_kind = false;
  std::function<std::string(const std::vector<std::string_view>& spellings)> join = {};
  std::u32string kept_spaces = {};     ///< the no-break spaces that a learned vocabulary has
  bool splits_special_tokens = false;  ///< whether their spellings are plain even in raw text
  bool cleans_up_spaces = false;
  std::string chat_template = {};
  TokenizerFiles files = {};
  bool files_lack_tables = false;

  TokenizerFiles files_to_save() const;
  /// Or `no_token`.
  Token find(std::string_view spelling) const;
};

/// Those of the files in `folder` that `describe` would read.
TokenizerFiles read_files(const std::filesystem::path& folder);
/// From tokenizer.json, or vocab.txt, or vocab.json and merges.txt, and the files of settings beside them. Any `tables`
/// fill the empty ones of a BPE in tokenizer.json.
Description describe(const TokenizerFiles& files, const std::filesystem::path& folder, int rows, BpeTables tables = {});

}  // namespace heed::pipeline
