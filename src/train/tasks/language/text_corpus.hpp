// The text that a language model learns from, read once and kept outside memory if it is large.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/cpu/thread_pool.hpp"
#include "tokenize/tokenizer.hpp"
#include "train/checkpoint.hpp"
#include "train/tasks/language/held_out.hpp"
#include "train/tasks/language/settings.hpp"

namespace heed {

class TextCorpus {
 public:
  /// Without validation files, it holds out some of the text.
  TextCorpus(const TextSettings& settings, const Warn& warn);

  /// Of the training text and conversations, without the bytes that part them.
  std::size_t bytes() const;
  /// Every character of all the text, once.
  std::string alphabet() const;
  /// Stretches and messages from all over the training data, or all of it if it has no more than about `most_bytes`.
  std::vector<std::string> sample(std::size_t most_bytes) const;
  /// The tokens of the training text, with the flags of `Windows`. Each document starts with the end token, and then
  /// any that the tokenizer puts before a text.
  std::unique_ptr<Spool> tokenize(const PipelineTokenizer& tokenizer, ThreadPool& pool) const;

  Documents validation() const;

  SplitText text;
  SplitText conversations;  ///< each as `as_document` writes it
  DocumentReport report;    ///< on the training files
  std::size_t holdout = 0;  ///< the bytes that were asked for, or their default
  Digests digests;

 private:
  void hold_out(std::optional<std::size_t> asked);
  void note_characters(std::string_view part);
  /// The training text from `first` on, up to a place at which tokenizers split anyway.
  std::string stretch(std::size_t first) const;

  bool first_rules_;
  std::vector<bool> characters_;
};

}  // namespace heed
