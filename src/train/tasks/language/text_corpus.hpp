// The text that a language model learns from, read once and kept outside memory if it is large.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/cpu/thread_pool.hpp"
#include "tokenize/pipeline/pipeline.hpp"
#include "train/checkpoint.hpp"
#include "train/tasks/language/held_out.hpp"
#include "train/tasks/language/settings.hpp"

namespace heed {

class TextCorpus {
 public:
  /// Without validation files, it holds out some of the text.
  TextCorpus(const TextSettings& settings, const Warn& warn);

  /// These two are of the training text.
  std::size_t bytes() const { return text.training->size(); }
  std::size_t documents() const { return text.documents; }
  /// Every character of all the text, once.
  std::string alphabet() const;
  /// Stretches from all over the training text, or all of it if it has no more than about `most_bytes`.
  std::vector<std::string> sample(std::size_t most_bytes) const;
  /// The tokens of the training text. Each document starts with the end token, and then any that the tokenizer puts
  /// before a text.
  std::unique_ptr<Spool> tokenize(const PipelineTokenizer& tokenizer, ThreadPool& pool) const;

  SplitText text;
  DocumentReport report;    ///< on the training files
  std::size_t holdout = 0;  ///< the bytes that were asked for, or their default
  Digests digests;

 private:
  void note_characters(std::string_view part);
  /// The training text from `first` on, up to a place at which tokenizers split anyway.
  std::string stretch(std::size_t first) const;

  std::vector<bool> characters_;
};

}  // namespace heed
