// Adding the characters that a vocabulary lacks, for fine-tuning on another script.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "tokenize/tokenizer.hpp"

namespace heed {

struct SideText {
  std::span<const std::string> lines;
  /// The model's rows for this side. A T5 model has more than it has tokens; the ids between stand for no text.
  int first_new_id = 0;
};

struct ExtendedTokenizers {
  Tokenizers tokenizers;
  /// The spellings of the new tokens of both sides, in order and each once.
  std::vector<std::string> added;
};

/// Tokenizers that encode these lines without the unknown token. Old ids keep their meaning, and a side that grew needs
/// `size()` rows. Sides that share a vocabulary, as MarianMT's may, go on sharing it, so both grow. A `word`
/// vocabulary stays as it is, as does a pipeline that is not Unigram. If nothing is added, the result holds the very
/// same objects.
ExtendedTokenizers with_characters(const Tokenizers& tokenizers, SideText source, SideText target);

/// The files of a Unigram tokenizer that also has the characters of `lines`, with ids from `first_new_id` on, which is
/// at least its size. They are put into `added`.
TokenizerFiles with_unigram_characters(const PipelineTokenizer& tokenizer, std::span<const std::string> lines,
                                       int first_new_id, std::set<std::string>& added);

}  // namespace heed
