// What a translation may have lost. A warning is a fixed text, and then perhaps a colon and its details.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenize/tokenizer.hpp"

namespace heed::document {

inline constexpr std::string_view unknown_output_warning =
    "the model wrote an unknown token, so a word may be missing or misspelled";

/// Whether `text` has no unknown token.
bool is_known(const PipelineTokenizer& tokenizer, std::string_view text);

/// Warns of the source's numbers whose digits are not in the translation. Separators and scripts may differ.
void check_numbers(std::string_view source, std::string_view translation, std::vector<std::string>& warnings);

/// Adds `warning`, with the words or characters of `source` that the vocabulary lacks.
void warn_of_unknown(std::string warning, std::string_view source, const PipelineTokenizer& tokenizer,
                     std::vector<std::string>& warnings);

struct PlainLine {
  std::string_view source;
  std::string_view translation;
  bool was_split = false;
  bool has_unknown = false;  ///< among the source's tokens
};

/// Warns of what document mode would have taken care of.
void check_plain_line(const PlainLine& line, const PipelineTokenizer& tokenizer, std::vector<std::string>& warnings);

}  // namespace heed::document
