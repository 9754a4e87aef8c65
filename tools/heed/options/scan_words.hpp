// The only user of cxxopts, whose header is slow to compile.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "options/command.hpp"

namespace heed::cli {

struct ScannedWords {
  /// Each option's long name and its value, in order; a flag's value is "true".
  std::vector<std::pair<std::string, std::string>> options;
  /// Operands and unknown options.
  std::vector<std::string> others;
};

/// Throws UsageError if the last word is an option that needs a value.
ScannedWords scan_words(const Command& command, std::span<const std::string> words);

}  // namespace heed::cli
