// Scoring a model that is in memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/thread_pool.hpp"
#include "store/model_folder.hpp"
#include "train/corpus/training_text.hpp"
#include "train/history.hpp"

namespace heed {

struct Validation {
  Scores scores;  ///< but for its step
  std::vector<std::string> translations;
};

/// Goes through the same Translator as `heed eval --beam 1`, so a saved model gives the same figures there.
Validation validate_model(const StoredModel& model, const ParallelText& text, std::string_view bleu_tokenizer,
                          ThreadPool& pool);

/// Whether the model gives these pairs a finite perplexity. Weights can all be finite and still fail this.
bool is_sound(const StoredModel& model, std::span<const TokenPair> pairs, ThreadPool& pool);

/// By loss if `measure` is "loss"; otherwise by BLEU, with the loss to settle a tie.
bool is_better(const Scores& scores, const Scores& than, std::string_view measure);

}  // namespace heed
