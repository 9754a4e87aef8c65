// The patterns of a tokenizer.json, run by PCRE2.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "tokenize/pipeline/aligned_text.hpp"

namespace heed::pipeline {

class Pattern {
 public:
  /// In Oniguruma's syntax, which `tokenizers` uses. Throws Error for what PCRE2 lacks or would take otherwise.
  static Pattern regex(std::string_view source);
  static Pattern literal(std::string_view text);

  /// Cuts valid UTF-8 into matches, which may be empty, and the stretches between them. Throws Error if a match passes
  /// PCRE2's limits.
  void partition(std::string_view text, const std::function<void(Range, bool is_match)>& visit) const;

 private:
  Pattern(std::string_view source, unsigned options);

  std::shared_ptr<void> code_;
};

}  // namespace heed::pipeline
