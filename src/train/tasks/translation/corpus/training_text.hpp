// The text of a run, read and split.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/errors.hpp"
#include "train/checkpoint.hpp"
#include "train/tasks/translation/corpus/pair_source.hpp"
#include "train/tasks/translation/corpus/skipped.hpp"
#include "train/tasks/translation/settings.hpp"

namespace heed {

struct ParallelText {
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  std::vector<std::size_t> lines;  ///< where each pair stands in its file

  std::size_t size() const { return sources.size(); }
  void add(TextPair pair);
};

/// The pairs to train on, which stay in their files.
struct TrainingPairs {
  PairSource for_each;
  std::size_t count = 0;
  std::uint64_t fingerprint = 0;  ///< of their text and their line numbers
};

struct TrainingText {
  TrainingPairs training;
  TextPair first;
  ParallelText alphabet;  ///< for each side, lines that between them have all its characters
  ParallelText sample;    ///< evenly spaced training pairs
  ParallelText validation;
  ParallelText unseen;  ///< the demo's final test
  Skipped blank_training;
  Skipped blank_validation;
  Skipped trained_validation;  ///< pairs of the validation files that training has too
  Digests digests;
  /// Whether a new vocabulary gets the characters outside the sample, and the no-break spaces of targets. It does not
  /// in a run that an earlier release began.
  bool keeps_all_characters = false;
};

/// Reads the files or makes the demo, and samples at most `sample_size` pairs. Without validation files it holds out
/// some pairs, the same whatever the seed. Throws Error if no pair has text on both sides, or the sides seem to be
/// shifted.
TrainingText read_training_text(const PairSettings& settings, std::size_t sample_size, const Warn& warn);

}  // namespace heed
