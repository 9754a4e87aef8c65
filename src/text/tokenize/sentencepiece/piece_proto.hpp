// The two changes that heed makes to SentencePiece's file format, a protocol buffer whose classes the library does
// not install.
#pragma once

#include <string>
#include <string_view>

#include "text/tokenize/tokenizer_json.hpp"

namespace heed {

/// A model that the trainer just made, less the path of its normalisation rules, which differs from run to run.
std::string without_rules_path(std::string_view model);

/// The unigram model that a T5 `tokenizer.json` describes.
std::string unigram_model(const TokenizerJson& description);

}  // namespace heed
