// Tokens that are found in the text before the model sees it.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "tokenize/pipeline/aligned_text.hpp"
#include "tokenize/pipeline/prefix_index.hpp"

namespace heed::pipeline {

struct AddedToken {
  /// From a string, or an object with `content` and any of the flags.
  static AddedToken read(const nlohmann::json& entry, Token id, bool special);

  std::string content;
  Token id = 0;
  bool special = false;
  bool normalized = false;   ///< looked for after the normalizer, and not before
  bool single_word = false;  ///< not found inside a word
  bool lstrip = false;       ///< takes in the whitespace before it
  bool rstrip = false;
  bool reserved = false;  ///< special, and bos, eos, unknown, pad, cls or sep
};

/// Which special tokens a text can spell. `escaped` is all of them, in a text that may hold escape marks.
enum class Specials { none, unreserved, all, escaped };

/// Inside the spelling of an added token, this noncharacter keeps it from being found. The model never sees it.
inline constexpr std::string_view escape_mark = "\uFDD2";

/// Those in the `added_tokens_decoder` of a tokenizer_config.json.
std::vector<AddedToken> added_tokens_of(const nlohmann::json& config);

/// Finds the leftmost of some added tokens, and of those the longest.
class AddedTokenFinder {
 public:
  explicit AddedTokenFinder(std::vector<AddedToken> tokens = {});
  AddedTokenFinder(AddedTokenFinder&&) = default;
  AddedTokenFinder& operator=(AddedTokenFinder&&) = default;

  /// Calls `visit` with each token that is found, and with null for each stretch between them.
  void partition(TextView text, Specials specials, const std::function<void(TextView, const AddedToken*)>& visit) const;

 private:
  std::vector<AddedToken> tokens_;
  PrefixIndex index_;
};

}  // namespace heed::pipeline
