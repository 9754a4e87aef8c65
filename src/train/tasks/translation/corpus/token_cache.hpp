// Tokenizing a large corpus once, for every run that uses it.
#pragma once

#include <optional>
#include <string>

#include "train/tasks/translation/corpus/token_file.hpp"
#include "train/tasks/translation/corpus/tokenize.hpp"

namespace heed {

struct TrainingTokens : TokenFile {
  std::string origin;  ///< "read from FILE" or "written to FILE"; empty if they are in memory
};

/// The tokens of `pairs`, from a file in the cache, which is made unless a sound one is there. The cache is `folder`.
/// Without one it is the user's, and a corpus stays in memory if it is small or if that cache cannot be written.
TrainingTokens training_tokens(const TrainingPairs& pairs, const Tokenizing& how,
                               const std::optional<std::string>& folder, ThreadPool& pool, const Warn& warn);

}  // namespace heed
