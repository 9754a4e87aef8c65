// From a run's text to its vocabularies and tokens.
#pragma once

#include <functional>

#include "device/cpu/thread_pool.hpp"
#include "tokenize/tokenizer.hpp"
#include "train/tasks/translation/corpus/token_corpus.hpp"
#include "train/tasks/translation/corpus/training_text.hpp"

namespace heed {

/// From the sample, and the validation text if the settings ask for that. `prefix` goes before each source.
Tokenizers learn_tokenizers(const TrainingText& text, const VocabularySettings& settings, const std::string& prefix,
                            const Warn& warn);

struct Tokenizing {
  Tokenizers tokenizers;
  std::size_t max_length = 0;  ///< of a side, end token included; a pair with a longer one is skipped
  std::string prefix{};        ///< put before each source
};

using TakeTokens = std::function<void(std::span<const Token> source, std::span<const Token> target)>;

/// Works on a block of pairs at a time, with all workers, and hands them over in order. Returns the skipped ones.
Skipped tokenize(const TrainingPairs& pairs, const Tokenizing& how, ThreadPool& pool, const TakeTokens& take);

/// Takes the pairs that are too long out of `text`, and counts them. Returns the target tokens of the rest.
std::int64_t drop_long_pairs(ParallelText& text, const Tokenizing& how, Skipped& too_long, ThreadPool& pool);

}  // namespace heed
