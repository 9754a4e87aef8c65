// From a run's text to its vocabularies and tokens.
#pragma once

#include "kernels/worker_pool.hpp"
#include "text/tokenizer.hpp"
#include "train/token_corpus.hpp"
#include "train/training_text.hpp"

namespace heed {

/// From at most 200,000 evenly spaced training pairs, and the validation text if the settings ask for that.
Tokenizers learn_tokenizers(const TrainingText& text, const TrainSettings& settings, const Warn& warn);

/// A pair with more than `max_length` tokens on a side, end token included, is taken out of `text` as well and counted
/// in `too_long`.
TokenCorpus tokenize(ParallelText& text, const Tokenizers& tokenizers, std::size_t max_length, Skipped& too_long,
                     WorkerPool& pool);

}  // namespace heed
