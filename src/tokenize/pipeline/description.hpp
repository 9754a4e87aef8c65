// What the files of a tokenizer say, taken together.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "tokenize/pipeline/added_tokens.hpp"
#include "tokenize/pipeline/model.hpp"
#include "tokenize/pipeline/pipeline.hpp"
#include "tokenize/pipeline/steps.hpp"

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
  bool is_t5 = false;
  bool cleans_up_spaces = false;
  std::string chat_template = {};
  TokenizerFiles files = {};  ///< to save

  /// Or `no_token`.
  Token find(std::string_view spelling) const;
};

Description describe(const TokenizerFiles& files, const std::filesystem::path& folder, int rows);

}  // namespace heed::pipeline
